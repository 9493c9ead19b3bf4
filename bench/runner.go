package bench

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A Runner sends a ledger's crowd against a grabber and fills the ledger in.
// It is used once.
type Runner struct {
	Ledger  *Ledger
	Grabber Grabber
	// Concurrency is the number of goroutines. Each makes its next attempt as
	// soon as its last is answered.
	Concurrency int
	// Expiry, if set, needs a Grabber that is a [Refunder].
	Expiry *Expiry

	names   numerals
	opened  time.Time
	sweeper *sweeper
	halted  atomic.Bool

	// The counters have a cache line of their own: the fields above are read
	// on every attempt, and these are written.
	_          [64]byte
	started    atomic.Int64
	finished   atomic.Int64
	unanswered atomic.Int64
}

// Progress returns how many attempts have ended, and how many of those got no
// answer at all. It may be called during Run.
func (r *Runner) Progress() (finished, unanswered int64) {
	return r.finished.Load(), r.unanswered.Load()
}

// Run returns when every attempt that was begun has ended. If ctx ends first,
// no more are begun and the ledger is marked as cut short.
func (r *Runner) Run(ctx context.Context) {
	users, attempts := r.Ledger.Crowd.Size()
	r.names = newNumerals(max(users, attempts))
	if r.Expiry != nil {
		r.sweeper = newSweeper(*r.Expiry, r.Grabber.(Refunder), r.Ledger)
	}
	defer context.AfterFunc(ctx, func() { r.halted.Store(true) })()

	var ready, done sync.WaitGroup
	gate := make(chan struct{})
	goroutines := min(r.Concurrency, attempts)
	ready.Add(goroutines)
	for range goroutines {
		done.Go(func() {
			ready.Done()
			<-gate
			r.work(ctx, goroutines)
		})
	}
	ready.Wait()
	r.opened = time.Now()
	close(gate)
	done.Wait()
	r.Ledger.Elapsed = time.Since(r.opened)
	r.Ledger.CutShort = context.Cause(ctx)
}

// work takes one of the first indexes, and then the next free one each time it
// finishes an attempt, so that one counter both deals and shows progress.
func (r *Runner) work(ctx context.Context, goroutines int) {
	index := int(r.started.Add(1)) - 1
	began := time.Since(r.opened)
	for index < len(r.Ledger.Entries) && !r.halted.Load() {
		late := r.sweeper != nil && r.sweeper.reach(ctx, index)
		if late {
			began = time.Since(r.opened)
		}
		click := r.Ledger.Crowd.Click(index)
		answer, err := Ask(ctx, r.Grabber, Attempt{
			Item:     r.Ledger.Items[click.Item],
			User:     r.names.of(click.User),
			Request:  r.names.of(index + 1),
			Quantity: click.Quantity,
		})
		ended := time.Since(r.opened)

		entry := r.Ledger.Record(index, answer, err)
		entry.BeganNanos, entry.LatencyNanos = float32(began), float32(ended-began)
		if late {
			entry.Marks |= AfterRefund
		}
		if answer.Outcome == Unknown || answer.Outcome == NotSent {
			r.unanswered.Add(1)
		}
		index, began = goroutines+int(r.finished.Add(1))-1, ended
	}
}
