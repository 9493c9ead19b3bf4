// Package round plays one strategy's sales, from set-up to verdict.
package round

import (
	"context"
	"slices"
	"time"

	"example.com/grabbench/bench"
	"example.com/grabbench/bench/audit"
	"example.com/grabbench/bench/result"
	"example.com/grabbench/bench/target"
	"example.com/grabbench/scenarios"
)

// A Player plays the rounds of one strategy in one scenario.
type Player struct {
	// Scenario must be valid. Its workload may be changed between rounds.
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
	// TimeLimit cuts a load short.
	TimeLimit time.Duration
	// Team makes the player one shard of a run. Its records are for merging.
	Team Team

	loads   int
	referee Referee
}

func (p *Player) warn(message string) {
	if p.Warn != nil {
		p.Warn(message)
	}
}

// Loads returns how many loads each strategy of a scenario gets: its rounds, and
// a warm-up before them if there are several.
func Loads(scenario *scenarios.Scenario) int { return scenario.Repeat + min(scenario.Repeat-1, 1) }

// Play plays the next round, and whatever must come before it. Whatever goes
// wrong is told in the Run.
func (p *Player) Play(ctx context.Context) result.Run {
	if p.loads == 0 && p.needsCalmLoad() {
		calm := &Record{Run: p.NewRun(p.Scenario.Workload)}
		if calm.Run.Workload.Faults = nil; p.load(ctx, calm) == nil {
			p.referee.calm = new(judge(calm))
		}
	}
	for {
		if run, counts := p.referee.Conclude(p.Record(ctx)); counts {
			return run
		}
	}
}

// needsCalmLoad reports whether the stock is so small that the crowd, held back
// for a fault to land, could take it all without ever racing.
func (p *Player) needsCalmLoad() bool {
	const fewWins = 50
	w := p.Scenario.Workload
	return p.Entrant.NoTinySale == "" && w.Stock*int64(w.Items) < fewWins*slices.Max(w.Quantity) && w.HoldsCrowdBack()
}

// Record plays the next load, and before the first the tiny sale.
func (p *Player) Record(ctx context.Context) *Record {
	p.loads++
	record := &Record{Run: p.NewRun(p.Scenario.Workload), Gate: p.Scenario.Gate}
	record.Run.Round = p.loads - (Loads(p.Scenario) - p.Scenario.Repeat)
	if p.loads == 1 && p.leads() {
		record.Tiny = new(p.TinySale(ctx))
	}
	if err := p.load(ctx, record); err != nil {
		record.Unplayed = err.Error()
	}
	return record
}

// NewRun returns a run of the player's in which nothing has happened.
func (p *Player) NewRun(workload scenarios.Workload) result.Run {
	run := result.Run{Scenario: p.Scenario.Name, Strategy: p.Entrant.Name, Round: 1, Workload: workload, Outcomes: map[bench.Outcome]int64{}}
	if !p.Entrant.NoRedis {
		run.Topology = p.Redis.Server.Topology
	}
	return run
}

func unplayed(run result.Run, why error) result.Run {
	run.Report = audit.Unplayed("the sale was not played: " + why.Error())
	return run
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
