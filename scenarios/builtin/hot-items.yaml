name: hot-items
description: a hundred items, of which a few draw most of the crowd
items: 100
skew: 1.1
stock: 50
users: 10000
clicks: 2
concurrency: 10000
