name: load-once
description: a Python service that loads its script as it starts, and one that loads it again when it must
stock: 200
users: 500
concurrency: 8
recovery: 1s
strategies:
  - &service
    name: load-once
    service: {run: [python3, shop.py, "${port}", "${redis_host}", "${redis_port}"]}
    setup:
      - redis: [SET, left, "${stock}"]
    grab: {http: "POST http://127.0.0.1:${port}/${user}"}
    replies:
      - {equals: 0, outcome: won}
      - {equals: 1, outcome: sold_out}
      - {equals: 2, outcome: duplicate}
    remaining: {redis: [GET, left]}
    winners: {redis: [SMEMBERS, winners]}
  - <<: *service
    name: reload
    service: {run: [python3, shop.py, "${port}", "${redis_host}", "${redis_port}", --reload]}
