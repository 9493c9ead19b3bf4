# A service that is not written in Go, in a racy design and two correct ones.
name: shop
stock: 100
users: 1000
strategies:
  - name: python-naive
    service:
      run: [python3, -IS, shop.py, naive, "${port}", "${redis_host}", "${redis_port}"]
    setup:
      - redis: [SET, "shop:stock", "${stock}"]
    grab:
      http: POST http://127.0.0.1:${port}/${user}
    replies: &replies
      - {equals: won, outcome: won}
      - {equals: sold_out, outcome: sold_out}
      - {equals: duplicate, outcome: duplicate}
      - {equals: gave_up, outcome: gave_up}
    remaining: {redis: [GET, "shop:stock"]}
    winners: {redis: [SMEMBERS, "shop:winners"]}
  - name: python-script
    service:
      run: [python3, -IS, shop.py, script, "${port}", "${redis_host}", "${redis_port}"]
    setup:
      - redis: [SET, "shop:stock", "${stock}"]
    grab:
      http: POST http://127.0.0.1:${port}/${user}
    replies: *replies
    remaining: {redis: [GET, "shop:stock"]}
    winners: {redis: [SMEMBERS, "shop:winners"]}
  - name: python-locked
    service:
      run: [python3, -IS, shop.py, locked, "${port}", "${redis_host}", "${redis_port}"]
    setup:
      - redis: [SET, "shop:stock", "${stock}"]
    grab:
      http: POST http://127.0.0.1:${port}/${user}
    replies: *replies
    remaining: {redis: [GET, "shop:stock"]}
    winners: {redis: [SMEMBERS, "shop:winners"]}
