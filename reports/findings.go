package reports

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/grabbench/bench"
	"example.com/grabbench/bench/audit"
	"example.com/grabbench/bench/result"
)

// A finding is a sentence or two about a run, with the evidence under it.
type finding struct {
	text     string
	evidence []string
}

var failureWords = map[audit.Name]string{
	audit.Oversell:  "it handed out %s more than it had",
	audit.Leftover:  "it turned people away and kept %s that they asked for",
	audit.Duplicate: "%s got more than the limit",
	audit.Balance:   "the books are out by %s",
	audit.LostWin:   "the store records less than was promised to %s",
	audit.SilentWin: "the store records more than was told to %s",
}

// findings gives what is wrong with a run, or unproven, in plain words.
func findings(run result.Run) (all []finding) {
	for _, name := range run.Failures() {
		check := run.Checks[name]
		f := finding{text: strings.TrimSpace(fmt.Sprintf("%s: %s. %s",
			name, fmt.Sprintf(failureWords[name], counted(check.Count, check.Unit)), sentence(check.Detail)))}
		for _, example := range check.Examples {
			f.evidence = append(f.evidence, story(example, run.Workload.Items > 1))
		}
		all = append(all, f)
	}
	for _, breach := range run.Breaches {
		all = append(all, finding{text: "threshold: " + breach + "."})
	}
	for _, doubt := range run.Doubts {
		all = append(all, finding{text: "inconclusive: " + doubt})
	}
	if len(run.Errors) > 0 {
		f := finding{text: "errors, with how often each came:"}
		for _, message := range slices.SortedFunc(maps.Keys(run.Errors), func(a, b string) int {
			return cmp.Or(cmp.Compare(run.Errors[b], run.Errors[a]), cmp.Compare(a, b))
		}) {
			f.evidence = append(f.evidence, count(run.Errors[message])+" x "+message)
		}
		all = append(all, f)
	}
	return all
}

func story(example audit.Example, manyItems bool) string {
	who := "user " + example.User
	if manyItems {
		who += " on item " + example.Item
	}
	var parts []string
	for _, request := range example.Requests {
		part := fmt.Sprintf("request %d", request.ID)
		if request.Quantity > 1 {
			part += fmt.Sprintf(" for %d", request.Quantity)
		}
		part += " " + request.Outcome.String()
		if request.Cents != 0 {
			part += " " + counted(request.Cents, "cents")
		}
		parts = append(parts, part)
	}
	told := cmp.Or(strings.Join(parts, ", "), "made no request")
	if example.Record == "" {
		return who + ": " + told
	}
	return who + ": " + told + "; the store records " + example.Record
}

// roundsNote says how the rounds came out, where there were several.
func (s standing) roundsNote() string {
	if len(s.rounds) == 1 {
		return ""
	}
	alike := 0
	for _, run := range s.rounds {
		if severity(run) == severity(s.Run) {
			alike++
		}
	}
	return fmt.Sprintf(" (in %d of %d rounds; round %d is shown)", alike, len(s.rounds), s.Round)
}

// gaps says which checks were not made and why, once for each reason.
func (c contest) gaps() (sentences []string) {
	var reasons []string
	strategies := map[string][]string{}
	note := func(s standing, reason string) {
		if strategies[reason] == nil {
			reasons = append(reasons, reason)
		}
		strategies[reason] = append(strategies[reason], s.Strategy)
	}
	for _, s := range c.standings {
		skipped := map[string][]audit.Name{}
		for _, name := range audit.Names {
			if check := s.Checks[name]; check.Status == audit.NotChecked {
				skipped[check.Detail] = append(skipped[check.Detail], name)
			}
		}
		for _, why := range slices.Sorted(maps.Keys(skipped)) {
			if len(skipped[why]) < len(audit.Names) {
				note(s, fmt.Sprintf("%s not checked: %s", list(skipped[why]), why))
			}
		}
		if s.TinySale != nil && s.TinySale.Skipped != "" {
			note(s, "tiny sale skipped: "+s.TinySale.Skipped)
		}
	}
	for _, reason := range reasons {
		if len(strategies[reason]) < len(c.standings) {
			reason += " (" + list(strategies[reason]) + ")"
		}
		sentences = append(sentences, reason+".")
	}
	return sentences
}

// transcript returns the lines of a strategy's tiny sale, if it was kept.
func (s standing) transcript() (lines []string) {
	if tiny := s.rounds[0].TinySale; tiny != nil {
		for _, scene := range tiny.Transcript {
			if len(scene.Lines) > 0 {
				lines = append(lines, Plain(scene.Title))
			}
			for _, line := range scene.Lines {
				lines = append(lines, "  "+Plain(line))
			}
		}
	}
	return lines
}

// workload describes the sale and its crowd in a sentence.
func (c contest) workload() string {
	w := c.standings[0].Workload
	sale := counted(w.Stock, "units")
	if w.Kind == bench.Packet {
		sale = money(w.Money) + " in " + counted(w.Stock, "shares")
	}
	if w.Items > 1 {
		sale = counted(w.Items, "items") + " of " + sale
	}
	return fmt.Sprintf("%s, %s, %s on %s", sale, counted(w.Users, "users"), counted(w.Attempts(), "attempts"),
		counted(min(w.Concurrency, w.Attempts()), "goroutines"))
}

// Findings returns what is wrong with a run, or unproven, as lines of plain text.
func Findings(run result.Run) (lines []string) {
	for _, f := range findings(run) {
		lines = append(lines, Plain(f.text))
		for _, evidence := range f.evidence {
			lines = append(lines, "  "+Plain(evidence))
		}
	}
	if transcript := (standing{rounds: []result.Run{run}}).transcript(); len(transcript) > 0 {
		lines = append(lines, "the tiny sale, one request at a time:")
		for _, line := range transcript {
			lines = append(lines, "  "+line)
		}
	}
	return lines
}
