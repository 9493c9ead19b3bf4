//go:build linux

package e2e

import (
	"encoding/csv"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"example.com/grabbench/bench"
)

var checks = []string{"oversell", "leftover", "duplicate", "balance", "lost_win", "silent_win"}

// rawRuns reads result.json as a user's script would, without our types.
func (d *desk) rawRuns(folder string) []map[string]any {
	d.t.Helper()
	var file struct {
		Format int
		Runs   []map[string]any
	}
	must(d.t, json.Unmarshal([]byte(d.files(folder)["result.json"]), &file))
	if file.Format != 1 {
		d.t.Errorf("the format is %d", file.Format)
	}
	return file.Runs
}

func TestComparisonIsPrintedAndSaved(t *testing.T) {
	need(t, "redis-server")
	d := newDesk(t)
	o := d.run(smallSale("--fail-on", "none", "--out", "out")...).wantExit(0)
	o.wantText(checks...).wantText("child process", "attempts/s", "p99", "sold out in", "Reports are in out").wantNoText("\r", "\x1b")
	for line := range strings.SplitSeq(o.stdout, "\n") {
		if utf8.RuneCountInString(line) > 100 {
			t.Errorf("wider than 100 columns: %s", line)
		}
	}

	verdicts, runs := map[any]any{}, d.rawRuns("out")
	for _, run := range runs {
		verdicts[run["strategy"]] = run["verdict"]
		for _, field := range strings.Fields("scenario attempts remaining outcomes attempts_per_sec latency_ms commands_per_attempt round_trips_per_attempt retries_per_attempt") {
			if run[field] == nil {
				t.Errorf("%s has no %s", run["strategy"], field)
			}
		}
		if got := run["checks"].(map[string]any); len(got) != len(checks) {
			t.Errorf("%s has the checks %v", run["strategy"], got)
		}
	}
	for strategy, want := range map[string]string{"naive": "fail", "watch-retry": "pass", "setnx": "pass", "lua": "pass", "lua-batch": "pass"} {
		if verdicts[strategy] != want {
			t.Errorf("%s: %v, want %s", strategy, verdicts[strategy], want)
		}
	}

	files := d.files("out")
	if rows, err := csv.NewReader(strings.NewReader(files["report.csv"])).ReadAll(); err != nil || len(rows) != 1+len(runs) {
		t.Errorf("want a header and %d rows (%v):\n%s", len(runs), err, files["report.csv"])
	}
	rest := files["report.md"]
	for _, part := range []string{"Recommendation", "Use ", "| strategy", "naive", "oversell", "user ", "p99.9", "Method", "grabbench run"} {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, files["report.md"])
		}
	}
}

func TestReportWritesTheSameReportsAgain(t *testing.T) {
	need(t, "redis-server")
	d := newDesk(t)
	ran := d.run(smallSale("flash-sale", "red-packet", "--strategy", "lua,naive", "--out", "out")...).wantExit(1)
	first := d.files("out")
	if again := d.run("report", "out/result.json", "--out", "copy").wantExit(0); again.stdout != ran.stdout {
		t.Errorf("the table differs:\n%s", cmp.Diff(ran.stdout, again.stdout))
	}
	d.shell("rm out/report.*; grabbench report out").wantExit(0)
	for _, folder := range []string{"copy", "out"} {
		if diff := cmp.Diff(first, d.files(folder)); diff != "" {
			t.Errorf("%s differs:\n%s", folder, diff)
		}
	}
}

func TestRunsNeverOverwriteEachOther(t *testing.T) {
	need(t, "redis-server")
	d := newDesk(t)
	var running []*process
	for _, seed := range []string{"1", "2", "3"} {
		running = append(running, d.start(smallSale("--strategy", "lua", "--seed", seed)...))
	}
	for _, p := range running {
		p.wait().wantExit(0)
	}
	folders, err := os.ReadDir(d.path("grabbench-results"))
	must(t, err)
	var seeds []uint64
	for _, folder := range folders {
		seeds = append(seeds, d.result(filepath.Join("grabbench-results", folder.Name())).Runs[0].Workload.Seed)
	}
	if slices.Sort(seeds); !slices.Equal(seeds, []uint64{1, 2, 3}) {
		t.Errorf("the saved runs have the seeds %v", seeds)
	}
}

func TestEmbeddedGivesVerdictsButNoTimings(t *testing.T) {
	d := newDesk(t)
	o := d.run(smallSale("--redis", "embedded", "--strategy", "lua,lua-batch", "--out", "out")...).wantExit(0)
	o.wantText("miniredis").wantNoText("attempts/s", "fastest", " ms")
	for _, run := range d.rawRuns("out") {
		if run["verdict"] != "pass" || run["attempts_per_sec"] != nil || run["latency_ms"] != nil {
			t.Errorf("want a pass with no timings: %v", run)
		}
	}
	if report := d.files("out")["report.md"]; strings.Contains(report, "attempts/s") || strings.Contains(report, "fastest") {
		t.Errorf("the report has timings:\n%s", report)
	}
	d.run(smallSale("--redis", "embedded", "--strategy", "lua", "--max-p99", "1h")...).wantExit(3).wantText("no timings")
}

func TestTerminalGetsAProgressBar(t *testing.T) {
	need(t, "redis-server", "script")
	command := "grabbench " + strings.Join(smallSale("--strategy", "lua"), " ")
	newDesk(t).shell(`script -qec "$1" /dev/null`, command).wantExit(0).wantText("\rlua", "0% |", "/600")
}

func TestLogGetsPlainProgressLines(t *testing.T) {
	d := newDesk(t)
	s := newServer(t)
	p := d.startEndless("--redis", s.url)
	s.awaitLoad(p)
	s.do("client", "pause", patience.Milliseconds(), "write") // spares the machine
	p.awaitText(" of 9000000\n")
	s.do("client", "unpause")
	p.outcome().wantNoText("\r", "\x1b")
}

func TestClosedPipeLosesNoResult(t *testing.T) {
	need(t, "redis-server")
	d := newDesk(t)
	d.shell(`set -o pipefail; grabbench "$@" 2>&1 | true`, smallSale("--strategy", "lua", "--out", "out")...).wantExit(0)
	if won := d.result("out").Runs[0].Outcomes[bench.Won]; won != 20 {
		t.Errorf("%d won", won)
	}
}

func TestFairness(t *testing.T) {
	d := newDesk(t)
	o := d.run("fairness", "--trials", "20000").wantExit(0).wantText("double-mean", "cuts", "equal", "chance of luckiest")
	if again := d.run("fairness", "--trials", "20000"); again.stdout != o.stdout {
		t.Errorf("one seed gave two tables:\n%s", cmp.Diff(o.stdout, again.stdout))
	}
	d.run("fairness", "--trials", "20000", "--split", "double-mean").wantText("does not pay", "narrower spread", "worse chance")
	d.run("fairness", "--trials", "100", "--split", "equal").wantText("1,000.00", "10.00%", "sampling noise")
	d.run("fairness", "--trials", "100", "--stock", "1").wantExit(0).wantText("10,000.00", "100%", "one share")
	d.run("fairness", "--trials", "100", "--stock", "50").wantExit(0).wantText("46-50")
}

func TestVersion(t *testing.T) {
	if o := newDesk(t).run("--version").wantExit(0); !strings.HasPrefix(o.stdout, "grabbench version ") || !strings.Contains(o.stdout, " go1.") {
		t.Errorf("want the program's version and Go's from %s", o)
	}
}
