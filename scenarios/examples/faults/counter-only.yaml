name: counter-only
description: a script that only counts, which cannot tell a resend from a new grab
stock: 200
users: 1000
clicks: 1
limit: 0
concurrency: 40
strategies:
  - name: counter
    setup:
      - redis: [SET, left, "${stock}"]
    grab:
      lua: |
        if tonumber(redis.call('GET', KEYS[1])) < 1 then return 0 end
        redis.call('DECR', KEYS[1])
        return 1
      keys: [left]
    replies:
      - {equals: 1, outcome: won}
      - {equals: 0, outcome: sold_out}
    remaining: {redis: [GET, left]}
