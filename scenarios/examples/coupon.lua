-- ARGV: the coupon, the user, the order. 0 is a win.
local left, owners = 'drop:left:' .. ARGV[1], 'drop:owners:' .. ARGV[1]
if tonumber(redis.call('GET', left)) < 1 then return 1 end
if redis.call('SADD', owners, ARGV[2]) == 0 then return 2 end
redis.call('DECR', left)
redis.call('XADD', 'drop:orders', '*', 'user', ARGV[2], 'order', ARGV[3])
return 0
