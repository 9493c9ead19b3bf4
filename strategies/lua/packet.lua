-- Decides one grab of a red packet.
-- KEYS: the list of shares left; a hash of user to cents paid; the state.
-- ARGV: the user.
-- Returns W and the cents, or S (empty), D (already paid), E (refunded) or
-- R (not open). Cents stay text, so they are exact at any size.
if redis.call('HEXISTS', KEYS[2], ARGV[1]) == 1 then return 'D' end
local cents = redis.call('LPOP', KEYS[1])
if not cents then
  local state = redis.call('GET', KEYS[3])
  return not state and 'R' or state == 'open' and 'S' or 'E'
end
redis.call('HSET', KEYS[2], ARGV[1], cents)
return 'W' .. cents
