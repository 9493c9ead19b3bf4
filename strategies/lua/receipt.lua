-- Makes a script safe to send twice. The script is the function decide.
-- KEYS: the script's; then a hash of sender to receipt.
-- ARGV: the script's; then the sender's id, and a serial number that rises with
-- each new call from that sender.
-- Only a reply with a win is kept: any other changed nothing, so it can be
-- decided again.
local receipts = table.remove(KEYS)
local serial = table.remove(ARGV)
local sender = table.remove(ARGV)

local receipt = redis.call('HGET', receipts, sender)
if receipt then
  local last = string.match(receipt, '^%d+')
  if last == serial then return string.sub(receipt, #last + 1) end
  if tonumber(last) > tonumber(serial) then
    return redis.error_reply('ERR the call arrived after a later one from its sender')
  end
end

local reply = decide(KEYS, ARGV)
if string.find(reply, 'W', 1, true) then redis.call('HSET', receipts, sender, serial .. reply) end
return reply
