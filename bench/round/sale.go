package round

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"example.com/grabbench/bench"
	"example.com/grabbench/bench/internal/clock"
)

const (
	// stragglers is how long a call that got no answer is given to take effect.
	stragglers = 250 * time.Millisecond
	// A state that never stops changing is given up on after this many settles.
	maxSettles = 60
)

// Evidence is what a sale leaves for the audit, besides its ledger.
type Evidence struct {
	States []bench.State
	// Unread is why States is nil, unless the ledger was cut short.
	Unread error
}

// Sell takes a sale from set-up to teardown, calling fill to make the attempts.
// An error means that the sale could not be played.
func (v *Venue) Sell(ctx context.Context, ledger *bench.Ledger, fill func() error) (found Evidence, err error) {
	if v.Entrant.OwnKeys && v.Redis.Disposable() {
		if err := v.Redis.Empty(ctx, v.admin.Redis); err != nil {
			return found, blame(ctx, "emptying Redis", err)
		}
	}
	defer v.teardown(ctx, ledger.Items)

	v.script.scene("set-up")
	if err := v.Entrant.Strategy.Setup(ctx, v.admin.Env, ledger.Items); err != nil {
		return found, blame(ctx, "set-up failed", err)
	}
	if err := v.checkFresh(ctx, v.admin.Env, ledger.Items); err != nil {
		return found, err
	}
	if err := fill(); err != nil {
		return found, blame(ctx, "the strategy could not start", err)
	}
	if ledger.CutShort == nil {
		v.script.scene("read-back")
		if found.States, found.Unread = v.readBack(ctx, v.admin.Env, ledger); found.Unread != nil && ctx.Err() != nil {
			found.Unread = context.Cause(ctx)
		}
	}
	return found, nil
}

// teardown runs even after Ctrl-C, but then not for long.
func (v *Venue) teardown(sale context.Context, items []*bench.Item) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(sale))
	defer cancel(nil)
	defer context.AfterFunc(sale, func() {
		time.AfterFunc(3*grace+time.Duration(len(items))*20*time.Microsecond, func() { cancel(errors.New("it took too long")) })
	})()
	env := v.admin.Env
	env.Trace = nil
	if !v.Entrant.NoRedis {
		defer context.AfterFunc(ctx, func() { _ = v.cleaner.Close() })()
		env.Redis, env.Sender = v.cleaner, v.cleaner
	}
	err := v.Entrant.Strategy.Teardown(ctx, env, items)
	switch {
	case err == nil || sale.Err() != nil && !v.Entrant.NoRedis && v.Redis.Disposable():
	case v.Entrant.OwnKeys || v.Entrant.NoRedis:
		v.warn(fmt.Sprintf("the teardown of %s failed: %v", v.Entrant.Name, err))
	default:
		v.warn(fmt.Sprintf("keys under %s may be left, since deleting them failed: %v", bench.KeyPrefix(items[0].Run), err))
	}
}

// checkFresh refuses to judge a sale that did not start as the scenario says,
// where that can happen without the code under test being at fault.
func (v *Venue) checkFresh(ctx context.Context, env bench.Env, items []*bench.Item) error {
	if !v.Entrant.Stale {
		return nil
	}
	env.Trace = nil
	// Some stores have nothing to read until the first grab.
	states, _ := v.Entrant.Strategy.ReadBack(ctx, env, items)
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
func (v *Venue) readBack(ctx context.Context, env bench.Env, ledger *bench.Ledger) ([]bench.State, error) {
	settle := v.Entrant.Settle
	if ledger.Count()[bench.Unknown] > 0 {
		settle = max(settle, stragglers)
	}
	var before []bench.State
	for range maxSettles {
		states, err := v.readOnce(ctx, env, ledger.Items)
		if err != nil || settle == 0 {
			return states, err
		}
		for _, state := range states {
			state.Records.Sort()
			state.OtherRecords.Sort()
		}
		if reflect.DeepEqual(states, before) {
			return states, nil
		}
		before, env.Trace = states, nil
		if err := clock.Sleep(ctx, settle); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("it was still changing after %v", maxSettles*settle)
}

func (v *Venue) readOnce(ctx context.Context, env bench.Env, items []*bench.Item) ([]bench.State, error) {
	for deadline := time.Now().Add(v.readPatience); ; {
		states, err := v.Entrant.Strategy.ReadBack(ctx, env, items)
		switch {
		case err == nil && len(states) != len(items):
			return nil, fmt.Errorf("ReadBack gave %d states for %d items", len(states), len(items))
		case err == nil:
			return states, nil
		case !time.Now().Before(deadline) || clock.Sleep(ctx, stragglers) != nil:
			return nil, err
		}
	}
}
