-- Books one end of a move of stock between two shards. Each end keeps a running
-- total, so booking a move twice changes nothing.
-- KEYS: the shard's account.
-- ARGV: the total's field; what to raise it to; 'send' or 'receive'.
-- Returns the total, which for a sender stops where its stock does.
local account = redis.call('HMGET', KEYS[1], 'left', ARGV[1])
if not account[1] then return 0 end
local left, total, sending = tonumber(account[1]), tonumber(account[2] or 0), ARGV[3] == 'send'
local units = tonumber(ARGV[2]) - total
if sending then units = math.min(units, left) end
if units <= 0 then return total end
redis.call('HINCRBY', KEYS[1], 'left', sending and -units or units)
return redis.call('HINCRBY', KEYS[1], ARGV[1], units)
