name: double-click
description: more stock than users, each clicking four times at once
stock: 3000
users: 2500
clicks: 4
concurrency: 10000
