# yaml-language-server: $schema=../scenario.schema.json
# Verdict: pass
# Correct. A repeat gets the same reply as a win, so counting replies would raise a false alarm.
name: same-reply-for-a-repeat
stock: 100
users: 1000
clicks: 3
strategies:
  - name: script
    setup:
      - redis: [SET, seats, "${stock}"]
    grab:
      lua: |
        if redis.call('HEXISTS', KEYS[2], ARGV[1]) == 1 then return 'yours' end
        if tonumber(redis.call('GET', KEYS[1])) == 0 then return {} end
        redis.call('HSET', KEYS[2], ARGV[1], redis.call('DECR', KEYS[1]))
        return 'yours'
      keys: [seats, seated]
      args: ["${user}"]
    replies:
      - {equals: yours, outcome: holds}
      - {outcome: sold_out}
    remaining: {redis: [GET, seats]}
    winners: {redis: [HKEYS, seated]}
