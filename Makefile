# A real Redis is fetched into .tools if the machine has none.
export PATH := $(CURDIR)/.tools/bin:$(PATH)

SCENARIO ?= flash-sale red-packet
STRATEGY ?= lua
FLAGS ?=

.PHONY: bench check bench-peers test lint build install redis

## bench: compare the strategies; exits 0 when the comparison ran
bench: build redis
	bin/grabbench run $(SCENARIO) --fail-on none $(FLAGS)

## check: exit 0 only if STRATEGY passes its audit
check: SCENARIO = flash-sale
check: build redis
	bin/grabbench run $(SCENARIO) --strategy '$(STRATEGY)' $(FLAGS)

## bench-peers: measure our speed against other load tools
bench-peers: build redis
	go run ./bench/internal/peers -grabbench bin/grabbench $(FLAGS)

test: redis
	go test -race -timeout 30m ./...

lint:
	go vet ./...
	golangci-lint run

build:
	go build -o bin/ ./cmd/grabbench

install:
	go install ./cmd/grabbench

redis:
	@bash docker/setup-redis.sh
