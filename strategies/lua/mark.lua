-- Makes a script write even when it says no, because WAIT promises to wait only
-- for a connection's own writes. A replica that has the mark also has the wins
-- that the no rests on. The script is the function decide.
-- KEYS: the script's; then the mark. ARGV: the script's.
local mark = table.remove(KEYS)
local reply = decide(KEYS, ARGV)
if reply ~= 'R' and string.sub(reply, 1, 1) ~= 'W' then redis.call('INCR', mark) end
return reply
