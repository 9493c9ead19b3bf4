package strategies

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"

	"example.com/grabbench/bench"
	"example.com/grabbench/bench/batch"
)

const (
	// A few calls in flight keep Redis busy while the next batch forms; more
	// would only make the batches smaller.
	batchWorkers = 3
	// A larger batch saves little more, and leaves Redis idle while a crowd that
	// is all in one batch is being answered. Lua can unpack about 8,000 values.
	batchSize = 350
)

type decision struct {
	answer bench.Answer
	err    error
}

// luaBatch has one script call decide all the grabs that are waiting for an
// item, in arrival order, exactly as lua would one by one. The scripts are
// lua/stock_batch.lua and lua/packet_batch.lua.
func luaBatch(g goods) opener {
	return func(ctx context.Context, env bench.Env) (*grabber, error) {
		_, script := g.scripts()
		if err := script.Load(ctx, env.Redis); err != nil {
			return nil, err
		}
		batcher := batch.New(min(batchWorkers, env.Connections), batchSize, func(attempts []bench.Attempt, decisions []decision) {
			decide(ctx, env.Redis, g, attempts, decisions)
		})
		return &grabber{close: batcher.Close, grab: func(_ context.Context, attempt bench.Attempt) (bench.Answer, error) {
			d := batcher.Do(attempt)
			return d.answer, d.err
		}}, nil
	}
}

// decide makes one call for each item, all in one round trip. Items get calls
// of their own so that a call's keys always share a hash tag.
func decide(ctx context.Context, client redis.UniversalClient, g goods, attempts []bench.Attempt, decisions []decision) {
	groups, groupOf := byItem(attempts)
	pipe := client.Pipeline()
	calls := make([]*redis.Cmd, len(groups))
	for i, group := range groups {
		calls[i] = g.callBatch(ctx, group)
		_ = pipe.Process(ctx, calls[i]) // only queues
	}
	_, _ = pipe.Exec(ctx) // each call carries its own error

	_, script := g.scripts()
	replies := make([]string, len(calls))
	for i, call := range calls {
		calls[i] = script.Recover(ctx, client, call)
		replies[i], _ = calls[i].Text()
	}
	for i := range decisions {
		d, group := &decisions[i], groupOf[i]
		if d.err = calls[group].Err(); d.err != nil {
			d.answer.Outcome = bench.OutcomeOf(d.err)
		} else {
			d.answer, replies[group], d.err = nextAnswer(replies[group])
		}
	}
}

// byItem groups attempts, keeping their order, and gives each one's group.
func byItem(attempts []bench.Attempt) (groups [][]bench.Attempt, groupOf []uint16) {
	groupOf = make([]uint16, len(attempts))
	if !slices.ContainsFunc(attempts, func(a bench.Attempt) bool { return a.Item != attempts[0].Item }) {
		return [][]bench.Attempt{attempts}, groupOf
	}
	places := map[*bench.Item]uint16{}
	for i, attempt := range attempts {
		place, seen := places[attempt.Item]
		if !seen {
			place, groups = uint16(len(groups)), append(groups, nil)
			places[attempt.Item] = place
		}
		groups[place], groupOf[i] = append(groups[place], attempt), place
	}
	return groups, groupOf
}

// withUsers returns first and then each attempt's user. go-redis takes a pointer
// to a string as the string, and a pointer needs no allocation.
func withUsers(attempts []bench.Attempt, first ...any) []any {
	arguments := append(make([]any, 0, len(first)+len(attempts)), first...)
	for i := range attempts {
		arguments = append(arguments, &attempts[i].User)
	}
	return arguments
}
