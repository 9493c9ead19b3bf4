name: bulk-order
description: mixed quantities, up to five units a user
stock: 2000
users: 5000
clicks: 3
limit: 5
quantity: [1, 1, 2, 3, 5]
concurrency: 10000
