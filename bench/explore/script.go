package explore

import (
	"context"
	"errors"
	"strings"

	"github.com/redis/go-redis/v9"
)

// observeScripts calls run, which sends a step, and finds out what the step's
// scripts did to the keys that they name: it reports whether they changed any,
// and lengthens the leases that they set. A deadline is found out in the same way.
func (s *stage) observeScripts(ctx context.Context, step *step, run func() error) (changed bool, err error) {
	var keys, foreign []string
	watch := []any{"watch"}
	for _, c := range step.calls {
		if scripts[c[0]] || c.setsDeadline() {
			keys = append(keys, c.keys()...)
		}
	}
	if len(keys) == 0 {
		return true, run()
	}
	for _, key := range keys {
		// A time to live that such a key has already may be someone else's.
		if watch = append(watch, key); !strings.Contains(key, s.item.Run) {
			foreign = append(foreign, key)
		}
	}
	// The client has one connection, so the WATCH lasts until the EXEC.
	pipe := s.direct.Redis.Pipeline()
	pipe.Do(ctx, watch...)
	before, err := lives(ctx, pipe, foreign)
	if err != nil {
		return false, err
	}
	ran := run()
	pipe.Do(ctx, "multi")
	untouched := pipe.Do(ctx, "exec")
	after, err := lives(ctx, pipe, keys)
	if ran != nil {
		return false, ran
	}
	changed = errors.Is(untouched.Err(), redis.Nil)
	for _, key := range keys {
		life, was := after[key], before[key]
		if err == nil && changed && life >= 0 && life <= longestLease && (was <= 0 || was > longestLease || life > was) {
			step.leases, err = append(step.leases, lease{key: key, length: life}), s.direct.Redis.PExpire(ctx, key, heldLease).Err()
		}
	}
	return changed, err
}
