package reports

import (
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"example.com/grabbench/bench/audit"
	"example.com/grabbench/bench/result"
)

const (
	terminalWidth = 100
	nameWidth     = 16
	// A comparison of more strategies than this leaves the evidence to report.md.
	maxDetailed = 3
)

// Terminal writes the report that a run ends with, in at most 100 columns.
func Terminal(w io.Writer, r *result.Result) error {
	var out screen
	for _, c := range contests(r) {
		out.line("")
		out.line(c.scenario + ": " + c.workload())
		for _, g := range []grid{c.summary(brief), c.checks(brief), c.packets(), c.costs()} {
			out.table(g)
		}
		for _, s := range c.standings {
			out.findings(s, len(c.standings) <= maxDetailed)
		}
		out.line("")
		for _, gap := range c.gaps() {
			out.line(gap)
		}
		out.line(strings.Join(c.recommendation(), " "))
	}
	if note := untimedNote(r); note != "" {
		out.line(note)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// DryRun writes the transcripts and findings of tiny sales.
func DryRun(w io.Writer, runs []result.Run) error {
	var out screen
	for _, run := range runs {
		out.line("")
		out.line(run.Strategy + ", tiny sale of " + counted(run.Workload.Stock, "units") + ": " + verdictWords[run.Verdict])
		for _, line := range Findings(run) {
			out.line("  " + line)
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// brief shortens a count that would widen its column.
func brief(n int64) string {
	if n > -100_000 && n < 100_000 {
		return count(n)
	}
	value, prefix := humanize.ComputeSI(float64(n))
	return figure(value) + prefix
}

type screen struct{ strings.Builder }

// line wraps text under its own indent.
func (s *screen) line(line string) {
	body := strings.TrimLeft(line, " ")
	indent := line[:len(line)-len(body)]
	for i, part := range strings.Split(text.WrapSoft(Plain(body), terminalWidth-len(indent)-2), "\n") {
		if i == 1 && indent != "" {
			indent += "  "
		}
		s.WriteString(strings.TrimRight(indent+part, " ") + "\n")
	}
}

func (s *screen) table(g grid) {
	if len(g.rows) == 0 {
		return
	}
	w := g.writer(func(cell string, column int) string {
		if column == 0 {
			return text.WrapHard(Plain(cell), nameWidth)
		}
		return Plain(cell)
	})
	style := table.StyleDefault
	style.Options = table.Options{SeparateHeader: true}
	style.Format.Header = text.FormatDefault
	w.SetStyle(style)
	w.SuppressTrailingSpaces()
	s.WriteString("\n" + w.Render() + "\n")
}

func (s *screen) findings(of standing, detailed bool) {
	all := findings(of.Run)
	if len(all) == 0 {
		return
	}
	s.line("")
	s.line(of.Strategy + of.roundsNote())
	if detailed || of.Verdict == audit.Inconclusive {
		run := of.Run
		run.TinySale = of.rounds[0].TinySale
		for _, line := range Findings(run) {
			s.line("  " + line)
		}
		return
	}
	for _, f := range all {
		s.line("  " + f.text)
		if len(f.evidence) > 0 {
			s.line("    " + f.evidence[0])
		}
	}
}
