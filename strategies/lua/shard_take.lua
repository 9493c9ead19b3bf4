-- Decides one grab at the user's own shard.
-- KEYS: the shard's account; a hash of user to units held.
-- ARGV: the user; the quantity; the limit per user, or 0 for none; the most
-- that the caller knows can be left in all shards together.
-- Returns one of stock.lua's letters, or M if only other shards can tell.
local quantity, limit, known = tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local account = redis.call('HMGET', KEYS[1], 'left', 'ceiling')
local left, ceiling = tonumber(account[1] or -1), tonumber(account[2] or -1)
if left < 0 then return 'R' end
if known < ceiling then
  ceiling = known
  redis.call('HSET', KEYS[1], 'ceiling', ARGV[4])
end
if limit > 0 and (redis.call('HGET', KEYS[2], ARGV[1]) or 0) + quantity > limit then return 'D' end
if left < quantity then return ceiling < quantity and 'S' or 'M' end
redis.call('HINCRBY', KEYS[1], 'left', '-' .. ARGV[2])
redis.call('HINCRBY', KEYS[2], ARGV[1], ARGV[2])
return 'W'
