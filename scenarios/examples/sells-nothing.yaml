# yaml-language-server: $schema=../scenario.schema.json
# Verdict: fail (leftover)
# 0 is true in Lua, so everyone is told that they already won. No oversell is not a pass.
name: sells-nothing
stock: 100
users: 1000
strategies:
  - name: script
    setup:
      - redis: [SET, left, "${stock}"]
    grab:
      lua: |
        if redis.call('SISMEMBER', KEYS[2], ARGV[1]) then return 'again' end
        if tonumber(redis.call('GET', KEYS[1])) < 1 then return 'gone' end
        redis.call('DECR', KEYS[1])
        redis.call('SADD', KEYS[2], ARGV[1])
        return 'ok'
      keys: [left, owners]
      args: ["${user}"]
    replies:
      - {equals: ok, outcome: won}
      - {equals: gone, outcome: sold_out}
      - {equals: again, outcome: duplicate}
    remaining: {redis: [GET, left]}
    winners: {redis: [SMEMBERS, owners]}
