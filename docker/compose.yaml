# Three generators on a Redis Cluster of three primaries, audited as one run.
#
#   docker/build-image.sh
#   STRATEGY=lua-sharded docker compose -f docker/compose.yaml run --rm merge
#   docker compose -f docker/compose.yaml down --volumes
#
# The exit status of the second command is the verdict. No port is published.

x-redis-image: &redis-image
  image: ${REDIS_IMAGE:-redis:7}
  user: "65534:65534"

x-redis: &redis
  <<: *redis-image
  entrypoint: [redis-server, --dir, /tmp, --save, "", --protected-mode, "no", --cluster-enabled, "yes"]
  tmpfs: [/tmp]
  healthcheck:
    test: [CMD, redis-cli, ping]
    interval: 1s
    retries: 60

x-grabbench: &grabbench
  image: ${GRABBENCH_IMAGE:-grabbench:local}
  cap_drop: [ALL]
  volumes: ["shards:/results"]

x-shard: &shard
  <<: *grabbench
  entrypoint:
    - grabbench
    - run
    - ${SCENARIO:-flash-sale}
    - --strategy=${STRATEGY:-lua-sharded}
    - --redis=redis://redis-0
    - --topology=cluster
    - --run-id=compose
    - --out=/results
  depends_on:
    cluster: {condition: service_completed_successfully}

services:
  redis-0: *redis
  redis-1: *redis
  redis-2: *redis

  # Fails on nodes that an earlier run left, so its shards are never merged again.
  cluster:
    <<: *redis-image
    entrypoint:
      - sh
      - -ec
      - |
        redis-cli --cluster create redis-0:6379 redis-1:6379 redis-2:6379 --cluster-yes
        for node in redis-0 redis-1 redis-2; do
          while :; do
            info=$$(redis-cli -h $$node cluster info)
            case $$info in *cluster_state:ok*) break ;; esac
          done
        done
    depends_on:
      redis-0: {condition: service_healthy}
      redis-1: {condition: service_healthy}
      redis-2: {condition: service_healthy}

  shard-0: {<<: *shard, command: [--shard=0/3]}
  shard-1: {<<: *shard, command: [--shard=1/3]}
  shard-2: {<<: *shard, command: [--shard=2/3]}

  merge:
    <<: *grabbench
    command: [merge, /results, --out=/tmp/report, "--wait=${WAIT:-5m}"]
    depends_on: [shard-0, shard-1, shard-2]

networks:
  default: {internal: true}

volumes:
  shards:
