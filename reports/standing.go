package reports

import (
	"cmp"
	"fmt"
	"slices"

	"golang.org/x/perf/benchmath"

	"example.com/grabbench/bench/audit"
	"example.com/grabbench/bench/result"
)

// A contest is the runs of one scenario, by strategy: those that passed first,
// and the fastest of them at the top.
type contest struct {
	scenario  string
	standings []standing
}

// A standing is all the rounds of one strategy.
type standing struct {
	// Run is the first round with the worst verdict. Counts and findings are
	// shown from it, and timings from all the rounds.
	result.Run
	rounds []result.Run
}

var verdictOrder = []audit.Verdict{audit.Pass, audit.Inconclusive, audit.Fail}

func severity(run result.Run) int {
	return 2*slices.Index(verdictOrder, run.Verdict) + min(len(run.Breaches), 1)
}

// groupBy keeps the order in which the keys first appear.
func groupBy(runs []result.Run, key func(result.Run) string) (groups [][]result.Run) {
	places := map[string]int{}
	for _, run := range runs {
		place, seen := places[key(run)]
		if !seen {
			place, groups = len(groups), append(groups, nil)
			places[key(run)] = place
		}
		groups[place] = append(groups[place], run)
	}
	return groups
}

func contests(r *result.Result) (all []contest) {
	for _, runs := range groupBy(r.Runs, func(run result.Run) string { return run.Scenario }) {
		c := contest{scenario: runs[0].Scenario}
		for _, rounds := range groupBy(runs, func(run result.Run) string { return run.Strategy }) {
			worst := slices.MaxFunc(rounds, func(a, b result.Run) int { return severity(a) - severity(b) })
			c.standings = append(c.standings, standing{worst, rounds})
		}
		slices.SortStableFunc(c.standings, func(a, b standing) int {
			if order := severity(a.Run) - severity(b.Run); order != 0 || a.Verdict != audit.Pass {
				return order
			}
			return cmp.Compare(b.rate(), a.rate())
		})
		all = append(all, c)
	}
	return all
}

// median returns a figure's median over the rounds that have it.
func (s standing) median(of func(*result.Speed) *float64) (float64, bool) {
	var values []float64
	for _, run := range s.rounds {
		if run.Speed != nil && of(run.Speed) != nil {
			values = append(values, *of(run.Speed))
		}
	}
	if len(values) == 0 {
		return 0, false
	}
	return benchmath.AssumeNothing.Summary(benchmath.NewSample(values, &benchmath.DefaultThresholds), 0.95).Center, true
}

// show formats a median, or marks its absence.
func (s standing) show(format func(float64) string, of func(*result.Speed) *float64) string {
	if value, timed := s.median(of); timed {
		return format(value)
	}
	return none
}

func attemptsPerSec(speed *result.Speed) *float64 { return &speed.AttemptsPerSec }
func p50(speed *result.Speed) *float64            { return &speed.Latency.P50 }
func p99(speed *result.Speed) *float64            { return &speed.Latency.P99 }
func sellOut(speed *result.Speed) *float64        { return speed.SellOutMs }

// rate is 0 if no round was timed.
func (s standing) rate() float64 {
	value, _ := s.median(attemptsPerSec)
	return value
}

func (c contest) names(keep func(standing) bool) (names []string) {
	for _, s := range c.standings {
		if keep(s) {
			names = append(names, s.Strategy)
		}
	}
	return names
}

func (c contest) with(verdict audit.Verdict) []string {
	return c.names(func(s standing) bool { return s.Verdict == verdict })
}

// recommendation says which strategy to use and which not to, in sentences.
func (c contest) recommendation() (sentences []string) {
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	best, passed := c.standings[0], c.with(audit.Pass)
	switch {
	case len(passed) == 0 && len(c.standings) > 1:
		say("No strategy passed the audit.")
	case len(passed) == 0:
	case slices.ContainsFunc(c.standings[:len(passed)], func(s standing) bool { return s.rate() == 0 }):
		say("%s passed the audit. There are no timings, so there is no ranking.", list(passed))
	case len(c.standings) == 1 || len(best.Breaches) > 0:
		say("%s passed the audit.", list(passed))
	case len(passed) == 1:
		say("Use %s, the only strategy that passed the audit: %s attempts a second.", best.Strategy, rate(best.rate()))
	default:
		next := c.standings[1]
		say("Use %s, the fastest strategy that passed the audit: %s attempts a second, %.1fx %s.",
			best.Strategy, rate(best.rate()), best.rate()/next.rate(), next.Strategy)
	}
	if slow := c.names(func(s standing) bool { return len(s.Breaches) > 0 }); len(slow) > 0 {
		say("%s broke a threshold.", list(slow))
	}
	if failed := c.with(audit.Fail); len(failed) > 0 {
		say("Do not ship %s: the audit failed.", list(failed))
	}
	if unsure := c.with(audit.Inconclusive); len(unsure) > 0 {
		say("The audit of %s is inconclusive.", list(unsure))
	}
	return sentences
}
