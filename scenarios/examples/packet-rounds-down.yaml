# yaml-language-server: $schema=../scenario.schema.json
# Verdict: fail (balance)
# Equal shares, rounded down: the odd cent is paid to no one.
name: packet-rounds-down
kind: packet
stock: 3
money: 100
users: 20
strategies:
  - name: script
    setup:
      - redis: [SET, left, "${stock}"]
    grab:
      lua: |
        if tonumber(redis.call('GET', KEYS[1])) < 1 then return 0 end
        if redis.call('SADD', KEYS[2], ARGV[3]) == 0 then return -1 end
        redis.call('DECR', KEYS[1])
        return math.floor(ARGV[1] / ARGV[2])
      keys: [left, owners]
      args: ["${money}", "${stock}", "${user}"]
    replies:
      - {min: 1, outcome: won, amount: {}}
      - {equals: 0, outcome: sold_out}
      - {equals: -1, outcome: duplicate}
    remaining: {redis: [GET, left]}
