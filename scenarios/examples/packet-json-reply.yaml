# yaml-language-server: $schema=../scenario.schema.json
# Verdict: pass
# Correct. A win is a JSON string; nil means a repeat or an empty packet.
name: packet-json-reply
kind: packet
stock: 50
money: 10000
users: 500
clicks: 2
strategies:
  - name: script
    setup:
      - redis: [RPUSH, shares, "${shares}"]
    grab:
      lua: |
        if redis.call('HEXISTS', KEYS[2], ARGV[1]) == 1 then return false end
        local cents = redis.call('LPOP', KEYS[1])
        if not cents then return false end
        redis.call('HSET', KEYS[2], ARGV[1], cents)
        return cjson.encode({share = {cents = tonumber(cents)}})
      keys: [shares, paid]
      args: ["${user}"]
    replies:
      - {is_nil: true, outcome: refused}
      - {outcome: won, amount: {json: share.cents}}
    remaining: {redis: [LLEN, shares]}
    holdings: {redis: [HGETALL, paid]}
