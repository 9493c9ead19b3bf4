name: group-chat
description: 10,000 packets of 10 shares, each with a group of 15
kind: packet
items: 10000
stock: 10
money: 2000
users: 150000
clicks: 2
concurrency: 10000
