package strategies

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"example.com/grabbench/bench"
)

const (
	lockKey = ":lock"
	lease   = 10 * time.Second
)

var unlockScript = mustScript("unlock.lua")

// setnx decides each win under a lock on the item. It looks once without the
// lock, because a no stays a no: only those who might win need to queue.
func setnx(g goods) opener {
	return func(ctx context.Context, env bench.Env) (*grabber, error) {
		grab := func(ctx context.Context, attempt bench.Attempt) (bench.Answer, error) {
			return retry(ctx, attempt.Request, func() (bench.Answer, error) {
				return onOneConnection(ctx, env.Redis, func(conn *redis.Tx) (bench.Answer, error) {
					if answer, err := g.look(ctx, conn, attempt); answer.Outcome != bench.Won {
						return answer, err
					}
					return locked(ctx, conn, attempt.Item, func() (bench.Answer, error) {
						return lookAndTake(ctx, conn, g, attempt)
					})
				})
			})
		}
		// A refund needs the lock too, or it could take a share that a holder
		// has seen and is about to pay out.
		refund := func(ctx context.Context, item *bench.Item) (refund bench.Refund, err error) {
			answer, err := retry(ctx, item.Key, func() (bench.Answer, error) {
				return onOneConnection(ctx, env.Redis, func(conn *redis.Tx) (bench.Answer, error) {
					return locked(ctx, conn, item, func() (_ bench.Answer, err error) {
						refund, err = refundAtomically(ctx, conn, item)
						return bench.Answer{Outcome: bench.Expired}, err
					})
				})
			})
			if answer.Outcome == bench.GaveUp {
				err = errors.New("the packet's lock could not be had")
			}
			return refund, err
		}
		return &grabber{grab: grab, refund: refund}, unlockScript.Load(ctx, env.Redis)
	}
}

// locked calls do while it holds the item's lock, or gives up at once.
func locked(ctx context.Context, conn *redis.Tx, item *bench.Item, do func() (bench.Answer, error)) (bench.Answer, error) {
	lock, token := item.Key+lockKey, rand.Text()
	got, err := conn.SetNX(ctx, lock, token, lease).Result()
	if err != nil {
		return failed(err)
	}
	if !got {
		return told(bench.GaveUp)
	}
	// If the release fails, the answer stands and the lease frees the lock.
	defer unlockScript.Call(context.WithoutCancel(ctx), conn, 1, lock, token)
	return do()
}
