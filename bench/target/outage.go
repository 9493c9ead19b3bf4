package target

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// A Crash is a way for a primary to die and for the service to come back.
type Crash string

// The crashes.
const (
	Snapshot Crash = "snapshot"  // it restarts from a snapshot taken by PlanCrash
	AOF      Crash = "aof"       // it restarts from its whole append-only file
	PowerCut Crash = "power-cut" // it restarts from that file as it was at Isolate
	Failover Crash = "failover"  // its replica is promoted, with what it had at Isolate
)

// An Outage is one crash of one primary. Call Isolate, Kill and Recover in that
// order, stopping anywhere, and then Mend. A target has one Outage at a time.
type Outage struct {
	fleet *fleet
	how   Crash
	pair  *pair

	mu       sync.Mutex
	cutAt    time.Time // when the replica last heard from the primary
	barred   *node     // the replica that Isolate keeps from its primary
	down     bool      // from Kill until Recover has succeeded
	promoted bool
}

// PlanCrash prepares the crash of the primary that holds key. What has been
// written so far will survive it. It needs a target from [Start].
func (t *Target) PlanCrash(ctx context.Context, how Crash, key string) (*Outage, error) {
	if t.fleet == nil {
		return nil, errors.New("only a Redis started for the run, as a process or in a container, can be crashed")
	}
	victim, err := t.fleet.holder(ctx, key)
	if err != nil {
		return nil, err
	}
	o := &Outage{fleet: t.fleet, how: how, pair: victim}
	if err := steps(ctx, victim.inStep, o.prepare); err != nil {
		return nil, errors.Join(err, o.stopAppending(context.WithoutCancel(ctx)))
	}
	return o, nil
}

func (o *Outage) prepare(ctx context.Context) error {
	switch o.how {
	case Snapshot:
		return o.pair.primary.do(ctx, "save")
	case AOF, PowerCut:
		return o.startAppending(ctx)
	case Failover:
		return o.fleet.ready(ctx, o.pair)
	default:
		return fmt.Errorf("there is no crash %q", o.how)
	}
}

func (o *Outage) appends() bool { return o.how == AOF || o.how == PowerCut }

// startAppending never syncs the file. A killed process loses nothing that it
// has written, and under everysec a slow disk makes Redis reply before it writes.
func (o *Outage) startAppending(ctx context.Context) error {
	primary := o.pair.primary
	if err := errors.Join(primary.set(ctx, "appendfsync", "no"), primary.set(ctx, "appendonly", "yes")); err != nil {
		return err
	}
	return await(ctx, "the append-only file", func(ctx context.Context) (bool, error) {
		info, err := primary.info(ctx, "Persistence")
		return info["aof_rewrite_in_progress"] == "0" && info["aof_rewrite_scheduled"] == "0" &&
			info["aof_last_bgrewrite_status"] == "ok", err
	})
}

func (o *Outage) stopAppending(ctx context.Context) error {
	if !o.appends() {
		return nil
	}
	return o.pair.primary.set(ctx, "appendonly", "no")
}

// Isolate makes the writes that follow it the ones that a PowerCut or a
// Failover loses. From then on no replica acknowledges a write to the victim of
// a Failover.
func (o *Outage) Isolate(ctx context.Context) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch o.how {
	case PowerCut:
		// Redis syncs and closes the file, which leaves on disk just what a power
		// cut would: everything up to the last sync, and none of the tail.
		return o.stopAppending(ctx)
	case Failover:
		o.cutAt, o.barred = time.Now(), o.pair.replica
		return steps(ctx,
			// With a login that the primary refuses, the replica cannot come back.
			func(ctx context.Context) error { return o.barred.set(ctx, "masteruser", "nobody") },
			func(ctx context.Context) error { return o.barred.set(ctx, "masterauth", "cut") },
			func(ctx context.Context) error { return o.pair.primary.do(ctx, "client", "kill", "type", "replica") })
	default:
		return nil
	}
}

// Kill sends the primary SIGKILL, and returns once it is dead.
func (o *Outage) Kill(ctx context.Context) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.down = true; o.cutAt.IsZero() {
		o.cutAt = time.Now()
	}
	// A kill that was given up half way would leave the server's state unknown.
	return o.pair.primary.kill(context.WithoutCancel(ctx))
}

// Recover restarts the primary on its port, or lets the Sentinels or the cluster
// notice its death and promote the replica; the dead server then comes back as
// the new primary's replica. It returns once the primary takes writes and its
// replica acknowledges them, so that WAIT works again.
func (o *Outage) Recover(ctx context.Context) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.recover(ctx)
}

func (o *Outage) recover(ctx context.Context) error {
	if !o.down {
		return nil
	}
	if o.how == Failover && !o.promoted {
		if err := o.fleet.promote(ctx, o.pair, time.Since(o.cutAt)); err != nil {
			return err
		}
		o.promoted, o.pair.primary, o.pair.replica = true, o.pair.replica, o.pair.primary
	}
	var args []string
	if o.appends() {
		args = []string{"--appendonly", "yes", "--appendfsync", "no"}
	}
	err := o.fleet.rejoin(ctx, o.pair, args)
	o.down = err != nil
	return err
}

// Mend restores the full topology, without persistence, however far the outage
// got. It must be called, with a ctx that is live if the target will be used again.
func (o *Outage) Mend(ctx context.Context) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return steps(ctx, o.recover, o.unbar, o.stopAppending, o.pair.inStep)
}

func (o *Outage) unbar(ctx context.Context) error {
	if o.barred == nil {
		return nil
	}
	return errors.Join(o.barred.set(ctx, "masterauth", ""), o.barred.set(ctx, "masteruser", ""))
}
