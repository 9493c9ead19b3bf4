"""A flash sale over HTTP, with nothing but the standard library.

Usage: shop.py DESIGN PORT REDIS_HOST REDIS_PORT, and then POST /USER.
"""

import os
import socket
import socketserver
import sys
import time
from collections.abc import Callable

SCRIPT = """
if redis.call('SISMEMBER', KEYS[2], ARGV[1]) == 1 then return 'duplicate' end
if tonumber(redis.call('GET', KEYS[1])) < 1 then return 'sold_out' end
redis.call('DECR', KEYS[1])
redis.call('SADD', KEYS[2], ARGV[1])
return 'won'
"""


class Redis:
    """One connection, for commands whose reply is not an array."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.replies = connection.makefile("rb")

    def call(self, *words: str) -> str | None:
        parts = "".join(f"${len(word)}\r\n{word}\r\n" for word in words)
        self.connection.sendall(f"*{len(words)}\r\n{parts}".encode())
        line = self.replies.readline().decode().rstrip()
        if line == "$-1":
            return None
        if line[0] == "$":
            return self.replies.read(int(line[1:]) + 2).decode().rstrip()
        return line[1:]


def naive(redis: Redis, user: str) -> str:
    if redis.call("SISMEMBER", "shop:winners", user) == "1":
        return "duplicate"
    if int(redis.call("GET", "shop:stock") or 0) < 1:
        return "sold_out"
    redis.call("DECR", "shop:stock")
    redis.call("SADD", "shop:winners", user)
    return "won"


def script(redis: Redis, user: str) -> str:
    return str(redis.call("EVAL", SCRIPT, "2", "shop:stock", "shop:winners", user))


def locked(redis: Redis, user: str) -> str:
    """Is naive under a lock with a random token, a short lease and few tries."""
    for _ in range(5):
        if redis.call("SET", "shop:lock", os.urandom(8).hex(), "NX", "PX", "20"):
            answer = naive(redis, user)
            redis.call("DEL", "shop:lock")
            return answer
        time.sleep(0.001)
    return "gave_up"


DESIGNS: dict[str, Callable[[Redis, str], str]] = {"naive": naive, "script": script, "locked": locked}


class Handler(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        request = self.rfile.readline().decode().split()
        while self.rfile.readline().strip():
            pass  # the headers
        if not request:
            return
        with socket.create_connection((sys.argv[3], int(sys.argv[4]))) as connection:
            answer = DESIGNS[sys.argv[1]](Redis(connection), request[1].lstrip("/"))
        self.wfile.write(f"HTTP/1.1 200 OK\r\nContent-Length: {len(answer)}\r\nConnection: close\r\n\r\n{answer}".encode())


if __name__ == "__main__":
    socketserver.ThreadingTCPServer(("127.0.0.1", int(sys.argv[2])), Handler).serve_forever()
