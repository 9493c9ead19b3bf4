// Package round plays one strategy's sales, from set-up to verdict.
package round

import (
	"context"
	"errors"
	"runtime"
	"time"

	"example.com/grabbench/bench"
	"example.com/grabbench/bench/audit"
	"example.com/grabbench/bench/result"
	"example.com/grabbench/bench/target"
	"example.com/grabbench/scenarios"
)

// A Player plays the rounds of one strategy in one scenario.
type Player struct {
	// Scenario must be valid.
	Scenario *scenarios.Scenario
	Entrant  bench.Entrant
	// Redis may be nil for an entrant that has NoRedis.
	Redis *target.Target

	// The rest are optional.

	// Follow is called as a load starts, and what it returns as the load ends.
	Follow func(*bench.Runner) (done func())
	// Warn is told of trouble that does not bear on the verdict.
	Warn func(message string)
	// Lost is told when Redis has stopped answering.
	Lost func(cause error)

	rounds int
	tiny   *result.Run
}

func (p *Player) warn(message string) {
	if p.Warn != nil {
		p.Warn(message)
	}
}

// Play plays the next round. Before the first it plays the tiny sale, whose
// findings count in every round. Whatever goes wrong is told in the Run.
func (p *Player) Play(ctx context.Context) result.Run {
	if p.rounds++; p.tiny == nil {
		p.tiny = new(p.TinySale(ctx))
	}
	run := p.load(ctx)
	run.Round, run.TinySale = p.rounds, new(*p.tiny.TinySale)
	if p.tiny.TinySale.Skipped == "" && (run.Attempts > 0 || p.tiny.Attempts > 0) {
		run.Include(p.tiny.Report, "in the tiny sale, ")
	}
	if p.tiny.Verdict == audit.Pass || p.rounds > 1 {
		run.TinySale.Transcript = nil
	}
	if limit := p.Scenario.MaxP99; limit > 0 && run.Speed != nil {
		if p99 := time.Duration(run.Latency.P99 * float64(time.Millisecond)); p99 > limit {
			run.Breaches = append(run.Breaches, "p99 is "+p99.Round(time.Microsecond).String()+", above the threshold of "+limit.String())
		}
	}
	return run
}

// NewRun returns a run of the player's in which nothing has happened.
func (p *Player) NewRun(workload scenarios.Workload) result.Run {
	return result.Run{Scenario: p.Scenario.Name, Strategy: p.Entrant.Name, Round: 1, Workload: workload, Outcomes: map[bench.Outcome]int64{}}
}

func unplayed(run result.Run, why error) result.Run {
	run.Report = audit.Unplayed("the sale was not played: " + why.Error())
	return run
}

func (p *Player) load(ctx context.Context) result.Run {
	workload := p.Scenario.Workload
	run := p.NewRun(workload)
	if ctx.Err() != nil {
		return unplayed(run, context.Cause(ctx))
	}
	items, err := workload.NewSale()
	if err != nil {
		return unplayed(run, err)
	}
	ledger := bench.NewLedger(items, workload.Crowd())
	var commands, roundTrips int64
	found, err := (&Venue{Player: p}).sellOnce(ctx, ledger, workload, func(ctx context.Context, client *bench.Client, grabber bench.Grabber) error {
		if _, refunds := grabber.(bench.Refunder); workload.Expiry != nil && !refunds {
			return errors.New("the scenario has expiry, and the strategy cannot refund")
		}
		runner := &bench.Runner{Ledger: ledger, Grabber: grabber, Concurrency: workload.Concurrency, Expiry: workload.Expiry}
		if p.Follow != nil {
			defer p.Follow(runner)()
		}
		runtime.GC() // so that no strategy pays for the garbage of the one before
		ctx, unwatch := watchAnswers(ctx, runner)
		defer unwatch()
		commandsBefore, roundTripsBefore := client.Traffic()
		runner.Run(ctx)
		commands, roundTrips = client.Traffic()
		commands, roundTrips = commands-commandsBefore, roundTrips-roundTripsBefore
		return nil
	})
	if err != nil {
		return unplayed(run, err)
	}

	began := time.Now()
	Judge(&run, ledger, found)
	if commands > 0 && run.Attempts > 0 {
		attempts := float64(run.Attempts)
		run.Traffic = &result.Traffic{CommandsPerAttempt: float64(commands) / attempts, RoundTripsPerAttempt: float64(roundTrips) / attempts}
	}
	if ledger.CutShort == nil && (p.Entrant.NoRedis || p.Redis.Server.Name != target.Miniredis) {
		run.Speed = speed(ledger, soldOut(&run, found.States))
		run.AuditMs = milliseconds(float64(time.Since(began)))
	}
	return run
}

// sellOnce plays a sale in which use makes the attempts, with a grabber that is
// open on connections of its own.
func (v *Venue) sellOnce(ctx context.Context, ledger *bench.Ledger, workload scenarios.Workload, use func(context.Context, *bench.Client, bench.Grabber) error) (found Evidence, err error) {
	err = v.open(ctx, nil, func(ctx context.Context, v *Venue) (err error) {
		found, err = v.Sell(ctx, ledger, func() error {
			client, hangUp, err := v.Connect(ctx, Link{Connections: Connections(workload), Pipelined: workload.Pipeline})
			if err != nil {
				return err
			}
			defer hangUp()
			grabber, err := v.Entrant.Strategy.Open(ctx, client.Env)
			if err != nil {
				return err
			}
			return errors.Join(use(ctx, client, grabber), grabber.Close())
		})
		return err
	})
	return found, err
}

// ExtraConnections is how many a sale holds besides those of its crowd.
const ExtraConnections = 3

// Connections returns how many connections a workload's crowd can keep busy.
func Connections(workload scenarios.Workload) int {
	callers := min(workload.Concurrency, workload.Attempts())
	if workload.Expiry != nil {
		callers += workload.Expiry.Sweepers
	}
	return min(workload.Connections, callers)
}
