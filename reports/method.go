package reports

import (
	"fmt"
	"strings"

	"example.com/grabbench/bench"
	"example.com/grabbench/bench/result"
	"example.com/grabbench/bench/target"
)

var viaWords = map[target.Via]string{
	target.Container: "in a container",
	target.Process:   "as a child process",
	target.Embedded:  "embedded",
	target.URL:       "given by URL",
}

// Server names a server and how it was reached.
func Server(server target.Server) string {
	return fmt.Sprintf("%s, %s, at %s", strings.TrimSpace(server.Name+" "+server.Version), viaWords[server.Via], server.Address)
}

func untimedNote(r *result.Result) string {
	if r.Server == nil || r.Server.Name != target.Miniredis {
		return ""
	}
	return "miniredis imitates what Redis answers but not how fast, so timings and ranking are withheld."
}

// method says how the figures were made, a sentence or two to an entry.
func method(r *result.Result) (entries []string) {
	add := func(format string, args ...any) {
		entries = append(entries, strings.TrimSpace(fmt.Sprintf(format, args...)))
	}
	if r.Server != nil {
		add("Server: %s. %s", Server(*r.Server), untimedNote(r))
	}
	m := r.Machine
	add("Load from: %s/%s, %s, %s on %s. Started %s.", m.OS, m.Arch,
		strings.TrimSpace(counted(m.Cores, "cores")+" "+m.CPU), m.Go, counted(m.Threads, "threads"), r.Started.UTC().Format("2006-01-02 15:04 MST"))
	for _, c := range contests(r) {
		add("%s: %s. %s", c.scenario, c.workload(), c.settings())
	}
	add("Connections are opened and scripts loaded before the clock starts. All goroutines wait at one gate, " +
		"and each makes its next attempt as soon as its last is answered.")
	add("Latency includes waiting for a connection, a batch or a lock. Every attempt is in an HDR histogram " +
		"with three significant digits. A script counts as one command.")
	add("Every answer is recorded, and audited against the state read back after the last one. " +
		"A pass says that this crowd found no fault, not that there is none.")
	return entries
}

func (c contest) settings() string {
	w, rounds := c.standings[0].Workload, len(c.standings[0].rounds)
	parts := []string{counted(w.Clicks, "clicks") + " at once"}
	if w.LaterClicks > 0 {
		parts[0] += fmt.Sprintf(" and %d later", w.LaterClicks)
	}
	if w.Limit == 0 {
		parts = append(parts, "no limit per user")
	} else {
		parts = append(parts, "a limit of "+count(w.Limit)+" per user")
	}
	if len(w.Quantity) != 1 || w.Quantity[0] != 1 {
		parts = append(parts, fmt.Sprintf("quantities drawn from %v", w.Quantity))
	}
	if w.Skew > 0 {
		parts = append(parts, fmt.Sprintf("demand skewed by %v", w.Skew))
	}
	if w.Kind == bench.Packet {
		parts = append(parts, string(w.SplitRule())+" shares")
	}
	if w.Expiry != nil {
		parts = append(parts, fmt.Sprintf("%s after %.0f%% of the attempts", counted(w.Expiry.Sweepers, "sweepers"), 100*w.Expiry.After))
	}
	parts = append(parts, "up to "+counted(w.Connections, "connections"))
	if w.Pipeline {
		parts = append(parts, "pipelined")
	}
	settings := fmt.Sprintf("%s, seed %d.", strings.Join(parts, ", "), w.Seed)
	if rounds == 1 {
		return settings + " One round, so small differences in speed may be noise."
	}
	return settings + fmt.Sprintf(" Timings are medians of %d interleaved rounds; counts are from the first with the worst verdict.", rounds)
}
