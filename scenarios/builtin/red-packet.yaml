name: red-packet
description: one packet and a large crowd that clicks twice at once and again later
kind: packet
stock: 1000
money: 1000000
users: 10000
clicks: 2
later_clicks: 1
concurrency: 10000
connections: 200
