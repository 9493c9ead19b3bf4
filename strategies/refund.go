package strategies

import (
	"context"

	"github.com/redis/go-redis/v9"

	"example.com/grabbench/bench"
)

var refundScript = mustScript("refund.lua")

// refundAtomically closes a packet and moves its shares aside in one step. Only
// the caller that did so goes on to count them; they can no longer change.
func refundAtomically(ctx context.Context, client interface {
	redis.Cmdable
	bench.Sender
}, item *bench.Item) (bench.Refund, error) {
	closed, err := refundScript.Call(ctx, client, 3, item.Key+sharesKey, item.Key+refundKey, item.Key+stateKey).Bool()
	if err != nil || !closed {
		return bench.Refund{}, err
	}
	sums, err := sumLists(ctx, client, []*bench.Item{item}, refundKey)
	return sums[0], err
}
