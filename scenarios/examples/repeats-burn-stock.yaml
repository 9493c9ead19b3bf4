# yaml-language-server: $schema=../scenario.schema.json
# Verdict: fail (balance)
# Takes a unit before it looks for a repeat, and never gives it back.
name: repeats-burn-stock
stock: 100
users: 60
clicks: 3
strategies:
  - name: script
    setup:
      - redis: [SET, left, "${stock}"]
    grab:
      lua: |
        if tonumber(redis.call('GET', KEYS[1])) < 1 then return -1 end
        redis.call('DECR', KEYS[1])
        return redis.call('SADD', KEYS[2], ARGV[1])
      keys: [left, owners]
      args: ["${user}"]
    replies:
      - {equals: 1, outcome: won}
      - {equals: 0, outcome: duplicate}
      - {equals: -1, outcome: sold_out}
    remaining: {redis: [GET, left]}
    winners: {redis: [SMEMBERS, owners]}
