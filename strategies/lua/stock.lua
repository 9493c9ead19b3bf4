-- Decides one grab of stock.
-- KEYS: the units left; a hash of user to units held.
-- ARGV: the user; the quantity; the limit per user, or 0 for none.
-- Returns W (won), S (sold out), D (past the limit) or R (the sale is not open).
local quantity, limit = tonumber(ARGV[2]), tonumber(ARGV[3])
local held = redis.call('HGET', KEYS[2], ARGV[1]) or 0
if limit > 0 and held + quantity > limit then return 'D' end
local left = redis.call('GET', KEYS[1])
if not left then return 'R' end
if tonumber(left) < quantity then return 'S' end
redis.call('DECRBY', KEYS[1], ARGV[2])
redis.call('HINCRBY', KEYS[2], ARGV[1], ARGV[2])
return 'W'
