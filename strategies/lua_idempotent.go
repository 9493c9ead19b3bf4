package strategies

import (
	"context"

	"example.com/grabbench/bench"
)

// receiptsKey is a hash of the replies that a resend must be given again.
const receiptsKey = ":receipts"

var receiptScript = mustScript("receipt.lua")

// luaIdempotent is lua with each win stored under its request's id, so that a
// request that is sent again learns that it won. lua/receipt.lua does that; each
// request is a sender that makes one call.
func luaIdempotent(g goods) opener {
	return func(ctx context.Context, env bench.Env) (*grabber, error) {
		single, _ := g.scripts()
		script := wrap(receiptScript, single)
		return &grabber{grab: func(ctx context.Context, attempt bench.Attempt) (bench.Answer, error) {
			arguments := g.arguments(attempt).and(attempt.Item.Key+receiptsKey, attempt.Request, 1)
			return answerOf(env.Redis, arguments.call(ctx, env.Sender, script))
		}}, script.Load(ctx, env.Redis)
	}
}
