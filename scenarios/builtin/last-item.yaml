name: last-item
description: everyone goes for a single unit
stock: 1
users: 10000
clicks: 2
concurrency: 10000
