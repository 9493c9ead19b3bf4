# yaml-language-server: $schema=../scenario.schema.json
# Verdict: fail (balance, silent_win)
# Replies with the remaining stock, so the last buyer's reply looks like a refusal.
name: last-winner-told-no
stock: 100
users: 1000
strategies:
  - name: script
    setup:
      - redis: [SET, left, "${stock}"]
    grab:
      lua: |
        if redis.call('SISMEMBER', KEYS[2], ARGV[1]) == 1 then return -1 end
        if tonumber(redis.call('GET', KEYS[1])) < 1 then return 0 end
        redis.call('SADD', KEYS[2], ARGV[1])
        return redis.call('DECR', KEYS[1])
      keys: [left, owners]
      args: ["${user}"]
    replies:
      - {min: 1, outcome: won}
      - {equals: 0, outcome: sold_out}
      - {equals: -1, outcome: duplicate}
    remaining: {redis: [GET, left]}
    winners: {redis: [SMEMBERS, owners]}
