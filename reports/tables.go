package reports

import (
	"fmt"
	"maps"
	"slices"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"example.com/grabbench/bench"
	"example.com/grabbench/bench/audit"
	"example.com/grabbench/bench/result"
)

// A grid is a table before it has a format. Its cells are not yet escaped.
type grid struct {
	// words is how many columns on the left hold words. The rest hold figures.
	words  int
	header []string
	rows   [][]string
}

func (g *grid) add(cells ...string) { g.rows = append(g.rows, cells) }

// writer fills a table, passing each cell through escape.
func (g grid) writer(escape func(cell string, column int) string) table.Writer {
	w := table.NewWriter()
	var header table.Row
	var columns []table.ColumnConfig
	for i, name := range g.header {
		header = append(header, name)
		if i >= g.words {
			columns = append(columns, table.ColumnConfig{Number: i + 1, Align: text.AlignRight, AlignHeader: text.AlignRight})
		}
	}
	w.AppendHeader(header)
	w.SetColumnConfigs(columns)
	for _, cells := range g.rows {
		var row table.Row
		for i, cell := range cells {
			row = append(row, escape(cell, i))
		}
		w.AppendRow(row)
	}
	return w
}

var verdictWords = map[audit.Verdict]string{audit.Pass: "pass", audit.Fail: "FAIL", audit.Inconclusive: "inconclusive"}

// summary takes the format of its counts, since a terminal is short of room.
func (c contest) summary(number func(int64) string) grid {
	g := grid{words: 2, header: []string{"strategy", "verdict", "won", "left", "attempts/s", "p50", "p99", "sold out in"}}
	for _, s := range c.standings {
		left := none
		if s.Remaining != nil {
			left = number(*s.Remaining)
		}
		g.add(s.Strategy, verdictWords[s.Verdict], number(s.UnitsWon), left,
			s.show(rate, attemptsPerSec), s.show(duration, p50), s.show(duration, p99), s.show(duration, sellOut))
	}
	return g
}

func (c contest) checks(number func(int64) string) grid {
	g := grid{words: 1, header: []string{"strategy"}}
	for _, name := range audit.Names {
		g.header = append(g.header, string(name))
	}
	for _, s := range c.standings {
		row := []string{s.Strategy}
		for _, name := range audit.Names {
			switch check := s.Checks[name]; check.Status {
			case audit.Passed:
				row = append(row, "ok")
			case audit.Failed:
				row = append(row, "FAIL "+number(check.Count))
			default:
				row = append(row, "not checked")
			}
		}
		g.add(row...)
	}
	return g
}

func (c contest) costs() grid {
	g := grid{words: 1, header: []string{"strategy", "commands/attempt", "round trips/attempt", "retries/attempt", "never reached Redis"}}
	for _, s := range c.standings {
		if s.Traffic != nil {
			g.add(s.Strategy, figure(s.CommandsPerAttempt), figure(s.RoundTripsPerAttempt), figure(s.RetriesPerAttempt), count(s.LocalAnswers))
		}
	}
	return g
}

func (c contest) latencies() grid {
	g := grid{words: 2, header: []string{"strategy", "outcome", "attempts", "p50", "p90", "p99", "p99.9", "max"}}
	for _, s := range c.standings {
		for _, outcome := range slices.Sorted(maps.Keys(s.Outcomes)) {
			row := []string{s.Strategy, outcome.String(), count(s.Outcomes[outcome])}
			for i := range percentiles(result.Latency{}) {
				row = append(row, s.show(duration, percentileOf(outcome, i)))
			}
			g.add(row...)
		}
	}
	return g
}

func percentiles(l result.Latency) []float64 { return []float64{l.P50, l.P90, l.P99, l.P999, l.Max} }

func percentileOf(outcome bench.Outcome, i int) func(*result.Speed) *float64 {
	return func(speed *result.Speed) *float64 {
		if latency, timed := speed.LatencyByOutcome[outcome]; timed {
			return &percentiles(latency)[i]
		}
		return nil
	}
}

func (c contest) packets() grid {
	g := grid{words: 1, header: []string{"strategy", "shares taken", "paid", "refunded", "luckiest", "smallest", "mean", "std dev"}}
	for _, s := range c.standings {
		if p := s.Packet; p != nil {
			g.add(s.Strategy, fmt.Sprintf("%d/%d", s.UnitsWon, s.Workload.Stock*int64(s.Workload.Items)),
				money(s.CentsWon), money(p.RefundedCents), money(p.LuckiestCents), money(p.SmallestCents),
				fmt.Sprintf("%.2f", p.MeanCents/100), fmt.Sprintf("%.2f", p.StdDevCents/100))
		}
	}
	return g
}
