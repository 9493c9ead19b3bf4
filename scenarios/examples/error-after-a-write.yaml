# yaml-language-server: $schema=../scenario.schema.json
# Verdict: fail (balance)
# The caller forgets an argument, so the script fails after it has taken the unit. Redis does not roll back.
name: error-after-a-write
stock: 100
users: 1000
strategies:
  - name: script
    setup:
      - redis: [SET, left, "${stock}"]
    grab:
      lua: |
        if tonumber(redis.call('GET', KEYS[1])) < 1 then return 0 end
        redis.call('DECR', KEYS[1])
        redis.call('HSET', KEYS[2], ARGV[1], ARGV[2])
        return 1
      keys: [left, orders]
      args: ["${user}"]
    replies:
      - {equals: 1, outcome: won}
      - {equals: 0, outcome: sold_out}
    remaining: {redis: [GET, left]}
    winners: {redis: [HKEYS, orders]}
