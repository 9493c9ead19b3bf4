package round

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"example.com/grabbench/bench"
	"example.com/grabbench/bench/target"
)

const (
	watchEvery = 200 * time.Millisecond
	// pingPatience is past the five seconds after which Redis answers BUSY.
	pingPatience = 8 * time.Second
	// answerPatience is how long a load may go on while no attempt is answered.
	answerPatience = 10 * time.Second
)

// every calls check until it returns an error, which then ends the returned
// context, or until stop is called.
func every(ctx context.Context, check func(context.Context) error) (watched context.Context, stop func()) {
	watched, cancel := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for ticks := time.Tick(watchEvery); ; {
			select {
			case <-watched.Done():
				return
			case <-ticks:
				if err := check(watched); err != nil {
					cancel(err)
				}
			}
		}
	})
	return watched, func() { cancel(nil); watcher.Wait() }
}

// A watchdog ends a sale if Redis dies, freezes or is stuck in a script. Without
// it, every attempt would have to find that out for itself.
type watchdog struct {
	stop func()
	// outage is set while a fault may have Redis down on purpose.
	outage atomic.Bool
}

func (p *Player) watch(ctx context.Context) (context.Context, *watchdog) {
	dog := &watchdog{stop: func() {}}
	if p.Entrant.NoRedis {
		return ctx, dog
	}
	client := p.Redis.NewClient(target.ClientConfig{ReplyTimeout: pingPatience})
	watched, unwatch := every(ctx, func(ctx context.Context) error {
		defer context.AfterFunc(ctx, func() { _ = client.Close() })()
		excused := dog.outage.Load()
		err := client.Ping(ctx).Err()
		if err == nil || ctx.Err() != nil || (excused || dog.outage.Load()) && !redis.HasErrorPrefix(err, "BUSY") {
			return nil
		}
		if !redis.HasErrorPrefix(err, "BUSY") {
			return fmt.Errorf("%w: %w", ErrRedisLost, err)
		}
		const stuck = "a script has been running for seconds and may loop forever"
		// Only a script that has not written can be stopped.
		if p.Entrant.OwnKeys && (client.ScriptKill(ctx).Err() == nil || client.Do(ctx, "function", "kill").Err() == nil) {
			return errors.New(stuck + "; it was stopped")
		}
		return fmt.Errorf("%w: %s", ErrRedisLost, stuck)
	})
	dog.stop = func() {
		unwatch()
		_ = client.Close()
		if cause := context.Cause(watched); errors.Is(cause, ErrRedisLost) && p.Lost != nil {
			p.Lost(cause)
		}
	}
	return watched, dog
}

// ErrRedisLost begins the reason given when Redis stops answering.
var ErrRedisLost = errors.New("lost Redis")

// watchAnswers returns a context that ends when attempts keep going unanswered
// and none is answered, as when a service hangs.
func watchAnswers(ctx context.Context, runner *bench.Runner, patience time.Duration) (watched context.Context, stop func()) {
	var answeredThen, unansweredThen int64
	then := time.Now()
	return every(ctx, func(context.Context) error {
		finished, unanswered := runner.Progress()
		if finished-unanswered > answeredThen {
			answeredThen, unansweredThen, then = finished-unanswered, unanswered, time.Now()
		} else if unanswered > unansweredThen && time.Since(then) > patience {
			return fmt.Errorf("no attempt was answered for %v", patience)
		}
		return nil
	})
}
