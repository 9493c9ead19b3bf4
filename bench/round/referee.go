package round

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/grabbench/bench"
	"example.com/grabbench/bench/audit"
	"example.com/grabbench/bench/fault"
	"example.com/grabbench/bench/result"
	"example.com/grabbench/scenarios"
)

// A Record is what one load left behind, before it is judged. The exported JSON
// fields are part of the format of a shard's file.
type Record struct {
	// Run says whose load it was, and has nothing else. A warm-up is round 0.
	Run  result.Run     `json:"run"`
	Gate scenarios.Gate `json:"gate"`
	// Tiny is the tiny sale that came before a strategy's first load.
	Tiny *result.Run `json:"tiny_sale,omitempty"`
	// Unplayed, if not empty, is why nothing below is to be used.
	Unplayed string `json:"unplayed,omitempty"`

	Ledger     *bench.Ledger `json:"-"`
	Evidence   `json:"-"`
	Commands   int64          `json:"commands"`
	RoundTrips int64          `json:"round_trips"`
	Faults     []fault.Report `json:"faults,omitempty"`
	// Timing is nil if the timings mean nothing.
	Timing *Timing `json:"timing,omitempty"`
}

// Gap returns why the load is not whole, or nil.
func (r *Record) Gap() error {
	if r.Unplayed != "" {
		return errors.New(r.Unplayed)
	}
	return r.Ledger.CutShort
}

// A Referee turns one strategy's records into runs. What the tiny sale found
// counts in every round, and what the loads before the first found counts in that.
type Referee struct {
	tiny, calm, warmUp *result.Run
}

// Conclude judges the next record. A warm-up does not count as a run.
func (r *Referee) Conclude(record *Record) (run result.Run, counts bool) {
	if record.Tiny != nil {
		r.tiny = record.Tiny
	}
	if run = judge(record); run.Round == 0 {
		r.warmUp = &run
		return run, false
	}
	if run.Round == 1 && run.Attempts > 0 {
		include(&run, r.calm, "without the fault, ")
	}
	if run.Round == 1 {
		include(&run, r.warmUp, "in the warm-up, ")
	}
	if r.tiny != nil {
		run.TinySale = new(*r.tiny.TinySale)
		if run.TinySale.Skipped == "" && (run.Attempts > 0 || r.tiny.Attempts > 0) {
			run.Include(r.tiny.Report, "in the tiny sale, ")
		}
		if r.tiny.Verdict == audit.Pass || run.Round > 1 {
			run.TinySale.Transcript = nil
		}
	}
	run.Breaches = breaches(record.Gate, run)
	return run, true
}

// include adds what another load found, unless that is nil.
func include(run, other *result.Run, where string) {
	if other == nil {
		return
	}
	doubts := slices.DeleteFunc(slices.Clone(other.Doubts), func(doubt string) bool { return slices.Contains(run.Doubts, doubt) })
	run.Include(audit.Report{Checks: other.Checks, Doubts: doubts}, where)
	if len(doubts) > 0 && len(run.Errors) == 0 {
		run.Errors = map[string]int64{}
		for message, count := range other.Errors {
			run.Errors[where+message] = count
		}
	}
}

func judge(record *Record) result.Run {
	run := record.Run
	run.Outcomes = map[bench.Outcome]int64{}
	if record.Unplayed != "" {
		return unplayed(run, errors.New(record.Unplayed))
	}
	began := time.Now()
	Judge(&run, record.Ledger, record.Evidence)
	if run.Faults = record.Faults; record.Ledger.CutShort == nil && run.Round > 0 {
		doubts := fault.Doubts(record.Faults)
		if run.Excused == run.Attempts {
			doubts = append(doubts, "no attempt was answered, so nothing was tested")
		}
		run.Include(audit.Report{Doubts: doubts}, "")
	}
	if attempts := float64(run.Attempts); record.Commands > 0 && attempts > 0 {
		run.Traffic = &result.Traffic{
			CommandsPerAttempt: float64(record.Commands) / attempts, RoundTripsPerAttempt: float64(record.RoundTrips) / attempts,
		}
	}
	if record.Timing != nil {
		run.Speed = record.Timing.speed(run.Workload.Schedule(), soldOut(&run, record.States))
		run.AuditMs = milliseconds(record.Timing.Cost + time.Since(began))
	}
	return run
}

// breaches returns the thresholds that a run did not hold, in words.
func breaches(gate scenarios.Gate, run result.Run) (all []string) {
	if run.Speed != nil {
		if p99 := time.Duration(run.Latency.P99 * float64(time.Millisecond)); gate.MaxP99 > 0 && p99 > gate.MaxP99 {
			all = append(all, fmt.Sprintf("p99 is %v, above the threshold of %v", p99.Round(time.Microsecond), gate.MaxP99))
		}
		if run.AttemptsPerSec < gate.MinRate {
			all = append(all, fmt.Sprintf("the rate is %.1f attempts a second, below the threshold of %.1f", run.AttemptsPerSec, gate.MinRate))
		}
	}
	troubled := run.Unanswered()
	if gate.MaxErrors != nil && float64(troubled) > *gate.MaxErrors*float64(run.Attempts) {
		all = append(all, fmt.Sprintf("%d of %d attempts ended as error, unknown or not_sent, above the threshold of %.4g%%",
			troubled, run.Attempts, 100**gate.MaxErrors))
	}
	return all
}
