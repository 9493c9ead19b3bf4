-- Closes a packet and moves what nobody took to the sender's list.
-- KEYS: the list of shares left; the list of shares refunded; the state.
-- Returns 1 to the one caller that refunded something, and 0 to all others.
if redis.call('GET', KEYS[3]) ~= 'open' then return 0 end
redis.call('SET', KEYS[3], 'refunded')
if redis.call('EXISTS', KEYS[1]) == 0 then return 0 end
redis.call('RENAME', KEYS[1], KEYS[2])
return 1
