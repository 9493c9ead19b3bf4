name: chaos
description: a sale small enough to repeat under every fault
stock: 200
users: 1000
clicks: 2
concurrency: 40
connections: 40
