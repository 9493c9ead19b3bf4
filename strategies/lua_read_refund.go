package strategies

import (
	"context"

	"github.com/redis/go-redis/v9"

	"example.com/grabbench/bench"
)

// luaReadRefund grabs safely and refunds unsafely: between the read and the
// write, grabs take shares that were counted and other sweepers count them too.
func luaReadRefund(ctx context.Context, env bench.Env) (*grabber, error) {
	g, err := lua(packet{})(ctx, env)
	if err != nil {
		return nil, err
	}
	g.refund = func(ctx context.Context, item *bench.Item) (refund bench.Refund, err error) {
		shares, err := env.Redis.LRange(ctx, item.Key+sharesKey, 0, -1).Result()
		if err != nil || len(shares) == 0 {
			return refund, err
		}
		err = transact(ctx, env.Redis, func(pipe redis.Pipeliner) {
			pipe.Set(ctx, item.Key+stateKey, stateRefunded, 0)
			pipe.Unlink(ctx, item.Key+sharesKey)
			pipe.RPush(ctx, item.Key+refundKey, shares)
		})
		if err == nil {
			err = addShares(&refund, shares)
		}
		return refund, err
	}
	return g, nil
}
