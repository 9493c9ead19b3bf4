//go:build linux

package e2e

import (
	"os"
	"strings"
	"testing"
)

func TestBadInputExits2BeforeAnythingStarts(t *testing.T) {
	d := newDesk(t)
	d.write("typo.yaml", "stock: 10\nusers: 20\nclikcs: 2\n")
	d.write("strategy.yaml", "stock: 10\nusers: 20\nstrategies:\n  - lua\n  - setxn\n")
	d.write("huge.yaml", "stock: 10\nusers: 20\nconcurrency: 9000000\n")
	d.write("broken/result.json", "{")
	d.write("file", "")
	for command, causes := range map[string][]string{
		"rnu":                             {`"rnu"`, "run"},
		"run --stok 5":                    {"--stok", `did you mean "--stock"`},
		"run --stock many":                {"--stock", `"many"`},
		"run --stock":                     {"--stock", "needs an argument"},
		"run --users 0":                   {"--users"},
		"run --users -3":                  {"--users"},
		"run --users 999999999":           {"--users", "50"},
		"run --concurrency 9000000":       {"--concurrency", "500"},
		"run --connections 9000000":       {"--connections", "20"},
		"run --repeat 9000":               {"--repeat"},
		"run --strategy lua-bach":         {`"lua-bach"`, `did you mean "lua-batch"`},
		"run --strategy pop-only":         {`"pop-only"`, "stock"},
		"run --fail-on oversold":          {"--fail-on", `did you mean "oversell"`},
		"run --max-p99 5":                 {"--max-p99"},
		"run --redis localhost:6379":      {"--redis", "redis://"},
		"run --redis http://127.0.0.1:1":  {"--redis", "redis://"},
		"run --topology clutser":          {"--topology", "cluster"},
		"run flash-sail":                  {"flash-sail", `did you mean "flash-sale"`},
		"run missing.yaml":                {"missing.yaml"},
		"run typo.yaml":                   {"typo.yaml:3", "clikcs", `did you mean "clicks"`},
		"run strategy.yaml":               {"strategy.yaml:5", `did you mean "setnx"`},
		"run huge.yaml":                   {"huge.yaml:3", "concurrency"},
		"run red-packet --money 999":      {"--money", "999"},
		"run --out file":                  {"cannot be written", "--out"},
		"run --out file/below":            {"cannot be written", "--out"},
		"report missing":                  {"missing"},
		"report broken":                   {"broken/result.json"},
		"serve --strategy lau":            {`did you mean "lua"`},
		"serve --strategy lua-wait":       {"replica", "--topology"},
		"serve --listen 99999":            {"--listen", "65535"},
		"serve --retention 0s":            {"--retention"},
		"fairness --money 9 --stock 10":   {"9 cents", "10 shares"},
		"fairness --split cut":            {`did you mean "cuts"`},
		"fairness --trials 9000000000000": {"--trials"},
	} {
		o := d.run(strings.Fields(command)...).wantText(causes...).wantNoText("Using ", "goroutine ", "Usage:")
		if o.status != 2 || o.stdout != "" {
			t.Errorf("want exit 2 and nothing on stdout from %s", o)
		}
	}
	if _, err := os.Stat(d.path("grabbench-results")); err == nil {
		t.Error("a run that never began left a folder for its results")
	}
}

func TestShellCompletion(t *testing.T) {
	d := newDesk(t)
	d.shell("grabbench completion bash > complete.bash; source complete.bash; complete -p grabbench").wantExit(0)
	for _, shell := range []string{"zsh", "fish", "powershell"} {
		d.run("completion", shell).wantExit(0).wantText("__complete")
	}
	// This is what each shell's script asks when Tab is pressed.
	for line, word := range map[string]string{
		"":                  "serve",
		"run ":              "red-packet",
		"run --strat":       "--strategy",
		"run --strategy ":   "lua-batch",
		"run --fail-on ":    "oversell",
		"run --redis ":      "embedded",
		"serve --strategy ": "pop-only",
		"fairness --split ": "cuts",
	} {
		d.run(strings.Split("__complete "+line, " ")...).wantExit(0).wantText(word)
	}
}
