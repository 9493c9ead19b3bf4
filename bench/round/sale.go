package round

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/redis/go-redis/v9"

	"example.com/grabbench/bench"
)

const (
	// grace is how long calls may take to end by themselves once a sale is
	// cancelled, before their connections are closed under them.
	grace = time.Second
	// stragglers is how long a call that got no answer is given to take effect.
	stragglers = 250 * time.Millisecond
	// A state that never stops changing is given up on after this many settles.
	maxSettles = 60
)

// evidence is what a sale leaves for the audit.
type evidence struct {
	states []bench.State
	unread error
}

// sell takes a sale from set-up to teardown, calling fill to make the attempts.
// An error means that the sale could not be played.
func (p *Player) sell(ctx context.Context, ledger *bench.Ledger, script *transcript, fill func(context.Context) error) (found evidence, err error) {
	if ctx.Err() != nil {
		return found, context.Cause(ctx)
	}
	ctx, unwatch := p.watch(ctx)
	defer unwatch()
	// An error that follows a cancellation is only its symptom.
	blame := func(stage string, err error) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return fmt.Errorf("%s: %w", stage, err)
	}

	env, hangUp, err := p.connect(ctx, 1, false, script)
	if err != nil {
		return found, blame("connecting", err)
	}
	defer hangUp()
	if err := p.empty(ctx); err != nil {
		return found, blame("emptying Redis", err)
	}
	defer p.teardown(ctx, ledger.Items)

	script.scene("set-up")
	if err := p.Entrant.Strategy.Setup(ctx, env.Env, ledger.Items); err != nil {
		return found, blame("set-up failed", err)
	}
	if err := p.checkFresh(ctx, env.Env, ledger.Items); err != nil {
		return found, err
	}
	if err := fill(ctx); err != nil {
		return found, blame("the strategy could not start", err)
	}
	if ledger.CutShort == nil {
		script.scene("read-back")
		if found.states, found.unread = p.readBack(ctx, env.Env, ledger); found.unread != nil && ctx.Err() != nil {
			found.unread = context.Cause(ctx)
		}
	}
	return found, nil
}

// connect returns a client that is closed soon after ctx ends, and a function
// that closes it now. For a strategy without Redis it has no connections.
func (p *Player) connect(ctx context.Context, connections int, pipelined bool, script *transcript) (*bench.Client, func(), error) {
	client, hangUp := &bench.Client{Env: bench.Env{Connections: connections}}, func() {}
	if !p.Entrant.NoRedis {
		var err error
		if client, err = bench.Dial(ctx, p.Redis.Options(), connections, pipelined); err != nil {
			return nil, nil, err
		}
		stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, func() { _ = client.Redis.Close() }) })
		hangUp = func() { stop(); _ = client.Close() }
	}
	if script != nil {
		client.Trace = script.add
		if client.Redis != nil && !p.Entrant.OwnKeys {
			client.Redis.AddHook(script)
		}
	}
	return client, hangUp, nil
}

// empty clears a disposable Redis for a strategy that names its own keys.
func (p *Player) empty(ctx context.Context) error {
	if !p.Entrant.OwnKeys || !p.Redis.Disposable() {
		return nil
	}
	client := redis.NewClient(p.Redis.Options())
	defer func() { _ = client.Close() }()
	_ = client.FunctionFlush(ctx).Err() // servers before 7.0 have no functions
	return client.FlushAll(ctx).Err()
}

// teardown runs even after Ctrl-C, but then not for long.
func (p *Player) teardown(sale context.Context, items []*bench.Item) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(sale))
	defer cancel(nil)
	defer context.AfterFunc(sale, func() {
		time.AfterFunc(3*grace+time.Duration(len(items))*20*time.Microsecond, func() { cancel(errors.New("it took too long")) })
	})()

	client, hangUp, err := p.connect(ctx, 1, false, nil)
	env := bench.Env{}
	if err == nil {
		defer hangUp()
		env = client.Env
	} else {
		// The strategy may still have a service to stop.
		env.Redis = redis.NewClient(p.Redis.Options())
		env.Sender = env.Redis
		_ = env.Redis.Close()
	}
	if teardownErr := p.Entrant.Strategy.Teardown(ctx, env, items); err == nil {
		err = teardownErr
	}
	switch {
	case err == nil || sale.Err() != nil && !p.Entrant.NoRedis && p.Redis.Disposable():
	case p.Entrant.OwnKeys || p.Entrant.NoRedis:
		p.warn(fmt.Sprintf("the teardown of %s failed: %v", p.Entrant.Name, err))
	default:
		p.warn(fmt.Sprintf("keys under %s may be left, since deleting them failed: %v", bench.KeyPrefix(items[0].Run), err))
	}
}

// checkFresh refuses to judge a sale that did not start as the scenario says,
// where that can happen without the code under test being at fault.
func (p *Player) checkFresh(ctx context.Context, env bench.Env, items []*bench.Item) error {
	if !p.Entrant.Stale {
		return nil
	}
	env.Trace = nil
	// Some stores have nothing to read until the first grab.
	states, _ := p.Entrant.Strategy.ReadBack(ctx, env, items)
	for i, state := range states {
		const cure = "make setup or teardown reset it, or the scenario match it"
		if state.Records.Any() || state.OtherRecords.Any() {
			return fmt.Errorf("item %s already has winners after its set-up; %s", items[i].ID, cure)
		}
		if left := state.Remaining; left != nil && *left != items[i].Stock {
			return fmt.Errorf("item %s has %d left after its set-up, not the stock of %d; %s", items[i].ID, *left, items[i].Stock, cure)
		}
	}
	return nil
}

// readBack reads the final state. If the strategy works in the background, or a
// call got no answer and may still land, it reads until nothing changes.
func (p *Player) readBack(ctx context.Context, env bench.Env, ledger *bench.Ledger) ([]bench.State, error) {
	settle := p.Entrant.Settle
	if ledger.Count()[bench.Unknown] > 0 {
		settle = max(settle, stragglers)
	}
	var before []bench.State
	for range maxSettles {
		states, err := p.Entrant.Strategy.ReadBack(ctx, env, ledger.Items)
		if err != nil {
			return nil, err
		}
		if len(states) != len(ledger.Items) {
			return nil, fmt.Errorf("ReadBack gave %d states for %d items", len(states), len(ledger.Items))
		}
		if settle == 0 {
			return states, nil
		}
		for _, state := range states {
			state.Records.Sort()
			state.OtherRecords.Sort()
		}
		if reflect.DeepEqual(states, before) {
			return states, nil
		}
		before, env.Trace = states, nil
		select {
		case <-time.After(settle):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, fmt.Errorf("it was still changing after %v", maxSettles*settle)
}
