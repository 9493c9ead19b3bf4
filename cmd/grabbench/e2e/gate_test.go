//go:build linux

package e2e

import (
	"slices"
	"strings"
	"testing"
)

// smallSale returns the arguments of a run that is over at once, yet crowded
// enough for every race. Later flags override earlier ones.
func smallSale(more ...string) []string {
	return slices.Concat(strings.Fields("run --redis process --stock 20 --users 300 --concurrency 300 --connections 50"), more)
}

func TestExitStatusGatesCI(t *testing.T) {
	need(t, "redis-server")
	t.Parallel()
	for flags, want := range map[string]struct {
		status int
		text   string
	}{
		"--strategy lua":                                {0, "lua"},
		"--strategy naive":                              {1, "naive failed the"},
		"--strategy lua,naive":                          {1, "naive failed the"},
		"--strategy naive --fail-on none":               {0, "oversell"},
		"--strategy watch --stock 200":                  {1, "leftover"},
		"--strategy watch --fail-on oversell":           {0, "watch"},
		"--strategy lua --max-p99 1ns":                  {1, "threshold"},
		"--strategy lua --max-p99 1h":                   {0, "lua"},
		"--strategy lua --clicks 1 --fail-on duplicate": {3, "not checked"},
	} {
		t.Run(flags, func(t *testing.T) {
			newDesk(t).run(smallSale(strings.Fields(flags)...)...).wantExit(want.status).wantText(want.text)
		})
	}
}

func TestTheScenariosShowWhatTheyAreFor(t *testing.T) {
	need(t, "redis-server")
	t.Parallel()
	for _, command := range []string{
		"flash-sale --strategy naive --fail-on oversell", "flash-sale --strategy watch --fail-on leftover",
		"double-click --strategy naive --fail-on duplicate", "red-packet --strategy watch --fail-on leftover",
	} {
		t.Run(command, func(t *testing.T) { newDesk(t).run(strings.Fields("run --redis process " + command)...).wantExit(1) })
	}
}

func TestAFailedRunShowsItsShortestSchedule(t *testing.T) {
	need(t, "redis-server")
	d := newDesk(t)
	d.run(smallSale("--strategy", "naive", "--clicks", "1", "--out", "out")...).wantExit(1).wantText("naive oversells: stock 1").wantNoText("pays twice")
	d.run("explore", "--replay", "out", "--redis", "process").wantExit(1).wantText("naive oversells: stock 1")
}
