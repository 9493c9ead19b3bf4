package strategies

import (
	"context"

	"example.com/grabbench/bench"
)

// lua has Redis check and take in one script, which nothing can interleave with.
// The scripts are lua/stock.lua and lua/packet.lua.
func lua(g goods) opener {
	return func(ctx context.Context, env bench.Env) (*grabber, error) {
		script, _ := g.scripts()
		return &grabber{grab: func(ctx context.Context, attempt bench.Attempt) (bench.Answer, error) {
			return answerOf(env.Redis, g.arguments(attempt).call(ctx, env.Sender, script))
		}}, script.Load(ctx, env.Redis)
	}
}
