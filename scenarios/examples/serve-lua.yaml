# yaml-language-server: $schema=../scenario.schema.json
# Verdict: pass
# Judges grabbench serve over HTTP, on the strategy that grabs in one script.
# On a Redis given by URL it leaves keys under grabbench:serve:. Delete them
# before the next run there, or pass --allow-existing-keys.
stock: 100
users: 2000
strategies:
  - name: serve-lua
    service:
      run: ["${grabbench}", serve, --strategy, lua, --listen, "127.0.0.1:${port}", --redis, "redis://${redis_host}:${redis_port}"]
    setup:
      - http: POST http://127.0.0.1:${port}/sales
        body: '{"stock": ${stock}, "limit": ${limit}}'
        capture: {id: {json: id}}
    grab:
      http: POST http://127.0.0.1:${port}/sales/${id}/grabs
      body: '{"user": "${user}", "quantity": ${quantity}}'
    replies:
      - {json: outcome, equals: won, outcome: won}
      - {json: outcome, equals: sold_out, outcome: sold_out}
      - {json: outcome, equals: duplicate, outcome: duplicate}
      - {json: outcome, equals: gave_up, outcome: gave_up}
    remaining:
      http: GET http://127.0.0.1:${port}/sales/${id}
      json: remaining
    holdings:
      http: GET http://127.0.0.1:${port}/sales/${id}?cursor=${cursor}
      json: records
      each: {user: {json: user}, amount: {json: amount}}
      next: {json: next}
