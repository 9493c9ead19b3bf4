-- Decides many grabs of one item, as stock.lua would one after another.
-- KEYS: the units left; a hash of user to units held.
-- ARGV: the limit per user, or 0 for none; the quantities as a JSON list, of
-- one number if they are all the same; then the user of each grab.
-- Returns one of stock.lua's letters for each grab.
local W, S, D, R = string.byte('WSDR', 1, 4)
local limit, quantities = tonumber(ARGV[1]), cjson.decode(ARGV[2])
if limit == 0 then limit = math.huge end
local stock = tonumber(redis.call('GET', KEYS[1]))
local left, short, same = stock or 0, stock and S or R, quantities[1]

-- Each slot holds what the user had before this batch, then the answer.
local slots = redis.call('HMGET', KEYS[2], unpack(ARGV, 3))
local granted, writes, written = {}, {}, 0
for i = 1, #slots do
  local user, quantity = ARGV[i + 2], quantities[i] or same
  local total = (granted[user] or slots[i] or 0) + quantity
  if total > limit then
    slots[i] = D
  elseif left < quantity then
    slots[i] = short
  else
    left, granted[user], slots[i] = left - quantity, total, W
    -- Redis formats a number slowly, and nearly every total is 1.
    writes[written + 1], writes[written + 2] = user, total == 1 and '1' or total
    written = written + 2
  end
end

if written > 0 then
  redis.call('DECRBY', KEYS[1], stock - left)
  redis.call('HSET', KEYS[2], unpack(writes))
end
return string.char(unpack(slots))
