package reports

import (
	"io"
	"strings"

	"example.com/grabbench/bench/result"
)

const (
	terminalWidth = 100
	tableWidth    = terminalWidth - 2 // a table is indented
)

// Terminal writes the report that a command ends with, in at most 100 columns.
func Terminal(w io.Writer, r *result.Result) error {
	var out screen
	for _, s := range (composer{Result: r, terse: true}).outline().Sections {
		out.lines("", s.Title+": "+s.Workload)
		for _, p := range s.Parts {
			if !p.Detail {
				out.part(p)
			}
		}
		out.lines("", strings.Join(s.Advice.Sentences, " "))
	}
	if note := untimedNote(r); note != "" {
		out.lines(note)
	}
	return out.flush(w)
}

// DryRun writes the transcripts and findings of tiny sales.
func DryRun(w io.Writer, runs []result.Run) error {
	var out screen
	for _, run := range runs {
		out.lines("", run.Strategy+", tiny sale of "+counted(run.Workload.Stock, "units")+": "+verdictWord(run.Verdict))
		out.lines(indented(Findings(run))...)
	}
	return out.flush(w)
}

type screen struct{ strings.Builder }

func (s *screen) flush(w io.Writer) error {
	_, err := io.WriteString(w, s.String())
	return err
}

// lines wraps each line under its own indent.
func (s *screen) lines(lines ...string) {
	for _, line := range lines {
		body := strings.TrimLeft(line, " ")
		indent := line[:min(len(line)-len(body), terminalWidth-narrowestLane)]
		s.WriteString(strings.Join(hang(Plain(body), indent, terminalWidth), "\n") + "\n")
	}
}

func (s *screen) part(p part) {
	s.lines("")
	if p.Title != "" {
		s.lines(p.Title)
	}
	if len(p.Table.Rows) > 0 {
		s.lines(indented(p.Table.fitted(tableWidth))...)
	}
	s.lines(indented(p.Notes)...)
	for i, d := range p.Cases {
		if i > 0 {
			s.lines("")
		}
		s.lines(indented(append([]string{d.Title}, indented(d.lines())...))...)
	}
}
