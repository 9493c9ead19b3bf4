package strategies

import (
	"context"

	"github.com/redis/go-redis/v9"

	"example.com/grabbench/bench"
)

// userLock stops a user's simultaneous clicks. Nothing remembers the win once
// the lock is released, so the next click wins again.
func userLock(_ context.Context, env bench.Env) (*grabber, error) {
	return &grabber{grab: func(ctx context.Context, attempt bench.Attempt) (bench.Answer, error) {
		return onOneConnection(ctx, env.Redis, func(conn *redis.Tx) (bench.Answer, error) {
			item := attempt.Item
			lock := item.Key + lockKey + ":" + attempt.User
			if got, err := conn.SetNX(ctx, lock, 1, lease).Result(); err != nil {
				return failed(err)
			} else if !got {
				return told(bench.GaveUp)
			}
			defer conn.Del(context.WithoutCancel(ctx), lock)

			if left, err := conn.LLen(ctx, item.Key+sharesKey).Result(); err != nil {
				return failed(err)
			} else if left == 0 {
				return noShare(conn.Get(ctx, item.Key+stateKey))
			}
			return recordPop(ctx, conn, attempt, conn.LPop(ctx, item.Key+sharesKey))
		})
	}}, nil
}
