"""A flash sale over HTTP: shop.py PORT REDIS_HOST REDIS_PORT [--reload].

POST /USER answers 0 (won), 1 (sold out) or 2 (duplicate). Without --reload the
script is loaded only at start-up, which is the mistake that this example shows.
"""

import socket
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SCRIPT = """
if redis.call('SISMEMBER', KEYS[2], ARGV[1]) == 1 then return 2 end
if tonumber(redis.call('GET', KEYS[1])) < 1 then return 1 end
redis.call('DECR', KEYS[1])
redis.call('SADD', KEYS[2], ARGV[1])
return 0
"""


def redis(*words: str) -> str:
    """Send one command on a connection of its own, and return a one-line reply."""
    wire = f"*{len(words)}\r\n" + "".join(f"${len(w.encode())}\r\n{w}\r\n" for w in words)
    with socket.create_connection((sys.argv[2], int(sys.argv[3]))) as conn, conn.makefile() as replies:
        conn.sendall(wire.encode())
        line = replies.readline().strip()
        if not line or line[0] == "-":
            raise OSError(line or "Redis hung up")
        return replies.readline().strip() if line[0] == "$" else line[1:]


def grab(user: str) -> str:
    try:
        return redis("EVALSHA", SHA, "2", "left", "winners", user)
    except OSError as error:
        if "--reload" in sys.argv and "NOSCRIPT" in str(error):
            return redis("EVAL", SCRIPT, "2", "left", "winners", user)
        raise


class Shop(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        try:
            status, body = 200, grab(self.path[1:]).encode()
        except OSError as error:
            status, body = 500, str(error).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Keep the log to errors."""


SHA = redis("SCRIPT", "LOAD", SCRIPT)
ThreadingHTTPServer.request_queue_size = 128
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Shop).serve_forever()
