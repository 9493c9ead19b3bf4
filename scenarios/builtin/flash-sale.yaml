name: flash-sale
description: ten times as many users as units, all at once
stock: 1000
users: 10000
clicks: 2
concurrency: 10000
connections: 200
