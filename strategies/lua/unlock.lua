-- Releases a lock, unless its lease ran out and someone else holds it now.
-- KEYS: the lock. ARGV: the owner's token.
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
return redis.call('DEL', KEYS[1])
