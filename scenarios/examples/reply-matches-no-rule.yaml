# yaml-language-server: $schema=../scenario.schema.json
# Verdict: inconclusive
# The script is correct but the rules forget one of its replies. The run says which.
name: reply-matches-no-rule
stock: 100
users: 60
clicks: 2
strategies:
  - name: script
    setup:
      - redis: [SET, left, "${stock}"]
    grab:
      lua: |
        if tonumber(redis.call('GET', KEYS[1])) < 1 then return 0 end
        if redis.call('SADD', KEYS[2], ARGV[1]) == 0 then return 2 end
        redis.call('DECR', KEYS[1])
        return 1
      keys: [left, owners]
      args: ["${user}"]
    replies:
      - {equals: 1, outcome: won}
      - {equals: 0, outcome: sold_out}
    remaining: {redis: [GET, left]}
    winners: {redis: [SMEMBERS, owners]}
