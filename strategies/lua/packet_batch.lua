-- Decides many grabs of one packet, as packet.lua would one after another.
-- KEYS: the list of shares left; a hash of user to cents paid; the state.
-- ARGV: the user of each grab.
-- Returns packet.lua's answers, joined.
local state = redis.call('GET', KEYS[3])
local empty = not state and 'R' or state == 'open' and 'S' or 'E'
local shares = redis.call('LRANGE', KEYS[1], 0, #ARGV - 1)

local paid = redis.call('HMGET', KEYS[2], unpack(ARGV))
local granted, writes, taken = {}, {}, 0
local answers, parts = {}, 0
for i = 1, #paid do
  local user, cents = ARGV[i], shares[taken + 1]
  parts = parts + 1
  if paid[i] or granted[user] then
    answers[parts] = 'D'
  elseif not cents then
    answers[parts] = empty
  else
    answers[parts], answers[parts + 1], parts = 'W', cents, parts + 1
    taken, granted[user] = taken + 1, true
    writes[2 * taken - 1], writes[2 * taken] = user, cents
  end
end

if taken > 0 then
  redis.call('LTRIM', KEYS[1], taken, -1)
  redis.call('HSET', KEYS[2], unpack(writes))
end
return table.concat(answers)
