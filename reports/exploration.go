package reports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"

	"example.com/grabbench/bench/audit"
	"example.com/grabbench/bench/result"
)

// exploration is the section for a search of schedules.
func (c composer) exploration(of contest) section {
	g := grid{Words: 4, Header: []string{"strategy", "verdict", "failed", "search", "schedules"}}
	var bounds remarks
	for _, s := range of.standings {
		search, _ := orZero(s.Exploration)
		g.add(s.Strategy, "", s.failedChecks(), s.reach(), count(search.Schedules))[1] = s.verdict()
		if search.Bounds != "" {
			bounds.add("Bounds: "+search.Bounds, s.Strategy)
		}
	}
	return section{
		Title: of.title(), Workload: "the orders in which a few users' commands can reach Redis", Advice: of.searchAdvice(),
		Parts: []part{
			{Table: g.trimmed(), Notes: bounds.sentences(len(of.standings))},
			{Title: "Findings", Cases: c.dossiers(of.standings)},
		},
	}
}

func (s standing) failedChecks() string {
	if len(s.Failures()) == 0 {
		return none
	}
	return strings.Join(each(s.Failures(), func(name audit.Name) string { return string(name) }), ", ")
}

func (s standing) exhausted() bool { return s.Exploration != nil && s.Exhaustive }

// reach says how far a search went. Only a complete one has the word exhaustive.
func (s standing) reach() string {
	switch {
	case s.Exploration == nil:
		return none
	case s.Verdict == audit.Fail:
		return "stopped at a failure"
	case s.Exhaustive:
		return "exhaustive"
	}
	return "partial"
}

func (c contest) searchAdvice() advice {
	a := advice{Tone: c.standings[0].tone()}
	if proven := c.where(func(s standing) bool { return s.sound() && s.exhausted() }); len(proven) > 0 {
		a.say("No schedule within the bounds breaks %s: the search was exhaustive.", either(names(proven)))
	}
	if untried := c.where(func(s standing) bool { return s.sound() && !s.exhausted() }); len(untried) > 0 {
		a.say("No schedule that was tried breaks %s, but some were not tried.", either(names(untried)))
	}
	a.warn(c)
	return a
}

// A schedule is a counterexample, with a lane for each client.
type schedule struct {
	Headline string
	Clients  []string
	Steps    []step
}

type step struct {
	result.Step
	Lane int
}

// scheduleOf returns nil for a run with no counterexample.
func scheduleOf(run result.Run) *schedule {
	if run.Exploration == nil || len(run.Counterexample) == 0 {
		return nil
	}
	s := &schedule{Headline: run.Headline}
	if s.Headline == "" {
		s.Headline = "a schedule that shows it"
	}
	for _, one := range run.Counterexample {
		s.Clients = append(s.Clients, one.Client)
	}
	// By length first, so that user 2 comes before user 10.
	slices.SortFunc(s.Clients, func(a, b string) int {
		if len(a) != len(b) {
			return len(a) - len(b)
		}
		return strings.Compare(a, b)
	})
	s.Clients = slices.Compact(s.Clients)
	for _, one := range run.Counterexample {
		s.Steps = append(s.Steps, step{one, slices.Index(s.Clients, one.Client)})
	}
	return s
}

func (s step) exchange() string {
	if s.Reply == "" {
		return Plain(s.Command)
	}
	return Plain(s.Command + " -> " + s.Reply)
}

const (
	scheduleWidth = terminalWidth - 6
	narrowestLane = 12
	laneGap       = 3
)

// columns lays the schedule out as text, a column for each client. Only one
// client acts on a line, so a long command may run on under the columns to its right.
func (s *schedule) columns() (lines []string) {
	width := 0
	for _, one := range s.Steps {
		width = max(width, text.StringWidthWithoutEscSequences(one.exchange()), text.StringWidthWithoutEscSequences(Plain(one.Client)))
	}
	room := scheduleWidth / len(s.Clients)
	if room < narrowestLane {
		for _, one := range s.Steps {
			lines = append(lines, hang(Plain(one.Client)+": "+one.exchange(), "", scheduleWidth)...)
		}
		return lines
	}
	width = min(width+laneGap, room)
	var header strings.Builder
	for _, client := range s.Clients {
		header.WriteString(text.Pad(text.Snip(Plain(client), width-1, "~"), width, ' '))
	}
	lines = []string{strings.TrimRight(header.String(), " ")}
	for _, one := range s.Steps {
		lines = append(lines, hang(one.exchange(), strings.Repeat(" ", one.Lane*width), scheduleWidth)...)
	}
	return lines
}

// mermaid returns the schedule as a sequence diagram.
func (s *schedule) mermaid() []string {
	lines := []string{"sequenceDiagram"}
	for i, client := range s.Clients {
		lines = append(lines, fmt.Sprintf("    participant c%d as %s", i+1, mermaidText(client)))
	}
	lines = append(lines, "    participant R as Redis")
	for _, one := range s.Steps {
		lines = append(lines, fmt.Sprintf("    c%d->>R: %s", one.Lane+1, mermaidText(one.Command)))
		if one.Reply != "" {
			lines = append(lines, fmt.Sprintf("    R-->>c%d: %s", one.Lane+1, mermaidText(one.Reply)))
		}
	}
	return lines
}

// mermaidText writes everything that Mermaid could take for syntax as a character code.
func mermaidText(words string) string {
	words = text.Snip(strings.TrimSpace(Plain(words)), 80, "...")
	if words == "" {
		return "#32;"
	}
	return spellOut(words, " _.,-=/()", func(r rune) string { return fmt.Sprintf("#%d;", r) })
}
