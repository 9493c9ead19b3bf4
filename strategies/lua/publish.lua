-- Opens a sale whose list has been filled under another name.
-- KEYS: the list as filled; the name that grabs use; the state.
-- ARGV: how long the list must be.
if redis.call('LLEN', KEYS[1]) ~= tonumber(ARGV[1]) then
  return redis.error_reply('ERR the list was not loaded whole')
end
redis.call('RENAME', KEYS[1], KEYS[2])
return redis.call('SET', KEYS[3], 'open')
