package reports

import (
	"strings"
	"testing"

	"example.com/grabbench/bench/result"
	"example.com/grabbench/bench/target"
)

// wantEverywhere looks for words on the terminal, in the Markdown and on the page.
func wantEverywhere(t *testing.T, r *result.Result, want, unwanted string) {
	t.Helper()
	dir := saved(t, r)
	for format, report := range map[string]string{"terminal": onTerminal(t, r), "Markdown": read(t, dir, "report.md"), "page": read(t, dir, "report.html")} {
		report = strings.Join(strings.Fields(report), " ")
		if !strings.Contains(report, want) {
			t.Errorf("the %s of %s lacks %q", format, r.Kind, want)
		}
		if strings.Contains(report, unwanted) {
			t.Errorf("the %s of %s says %q", format, r.Kind, unwanted)
		}
	}
}

func TestASearchThatWasCutShortGivesALowerBound(t *testing.T) {
	r := capacityResult()
	r.Runs[1] = doubtful(r.Runs[1], "the run was cut short")
	wantEverywhere(t, r, "at least 24,000", "holds the most")
	r.Runs = r.Runs[1:2]
	wantEverywhere(t, r, "lua held at least 24,000 attempts a second with p99 within 10.0 ms; its search was cut short.", "No rate held")
}

func TestAFailedTrialVoidsTheRatesBelowIt(t *testing.T) {
	r := capacityResult()
	r.Runs, r.Capacities[0].PerSec = r.Runs[:1], 500
	wantEverywhere(t, r, "No rate held", "at least")
}

func TestAVerdictOnMiniredisNeedsConfirming(t *testing.T) {
	for _, build := range fixtures {
		r := few(build())
		r.Server.Name = target.Miniredis
		wantEverywhere(t, r, "Confirm this verdict on a real Redis", "imitates what Redis answers")
	}
}

func TestSharesTakenGoByTheStore(t *testing.T) {
	r := packetResult()
	r.Runs = r.Runs[:1]
	run := &r.Runs[0]
	run.UnitsWon, run.Remaining, run.Packet.RefundedShares = 80, new(int64(3)), 7
	wantEverywhere(t, r, "90/100", "80/100")
	wantEverywhere(t, r, "90 shares left the store, and callers were told of 80", "97/100")
	run.Remaining = nil
	wantEverywhere(t, r, "80/100", "left the store")
}

func TestAFewFaultsAreNamedInWordsWithTheirTimelinesLast(t *testing.T) {
	r := chaosResult()
	r.Runs = r.Runs[:3*14]
	wantEverywhere(t, r, "oversell 963", "OVR")
	if page := read(t, saved(t, r), "report.html"); strings.Index(page, "Timelines: ") < strings.LastIndex(page, "Findings: ") {
		t.Error("timelines stand among the findings")
	}
}

func TestAnEndingIsASentence(t *testing.T) {
	for ending, want := range map[string]string{
		"": "",
		"user 1, click 1: won 8 cents; user 2: no answer": `User 1, click 1 was told "won 8 cents"; user 2 got no answer.`,
	} {
		if got := endingWords(ending); got != want {
			t.Errorf("%q became %q", ending, got)
		}
	}
}
