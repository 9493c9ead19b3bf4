package strategies

import (
	"context"
	"runtime"
	"sync"
	"weak"

	"example.com/grabbench/bench"
)

// luaGate remembers that an item sold out and stops asking Redis. That is right
// only while stock never comes back, and a winner's repeat is told "sold out".
func luaGate(ctx context.Context, env bench.Env) (*grabber, error) {
	g, err := lua(stock{})(ctx, env)
	if err != nil {
		return nil, err
	}
	// Each item maps to a quantity that it could not cover. Smaller requests may
	// still fit, so they go through. The entry goes when the item does.
	var tooMany sync.Map
	ask := g.grab
	g.grab = func(ctx context.Context, attempt bench.Attempt) (bench.Answer, error) {
		item := weak.Make(attempt.Item)
		if quantity, found := tooMany.Load(item); found && attempt.Quantity >= quantity.(int64) {
			return bench.Answer{Outcome: bench.SoldOut, Local: true}, nil
		}
		answer, err := ask(ctx, attempt)
		if answer.Outcome == bench.SoldOut {
			if _, known := tooMany.Swap(item, attempt.Quantity); !known {
				runtime.AddCleanup(attempt.Item, tooMany.Delete, any(item))
			}
		}
		return answer, err
	}
	return g, nil
}
