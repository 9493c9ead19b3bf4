package split_test

import (
	"context"
	"errors"
	"math"
	"testing"

	"example.com/grabbench/bench/split"
)

func fairness(t *testing.T, rule split.Rule, seed uint64, p packet, trials int) split.Fairness {
	t.Helper()
	f, err := rule.Fairness(t.Context(), seeded(seed), p.money, p.count, trials)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func leads(f split.Fairness) [3]split.Lead { return [3]split.Lead{f.Mean, f.Spread, f.Luckiest} }

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance*want) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestFairnessAgreesWithTheory(t *testing.T) {
	for _, p := range fairness(t, split.Cuts, 1, packet{100_000, 10}, 40_000).Positions {
		near(t, "the mean under cuts", p.Mean, 10_000, 0.02)
		near(t, "the spread under cuts", p.Spread, 10_000*math.Sqrt(9.0/11), 0.03) // Beta(1, 9)
		near(t, "the luck under cuts", p.Luckiest, 0.1, 0.06)
	}
	first := fairness(t, split.DoubleMean, 1, packet{100_000, 10}, 40_000).Positions[0]
	near(t, "the first spread under double-mean", first.Spread, 20_000/math.Sqrt(12), 0.01) // uniform
}

func TestFairnessFindsRealLeads(t *testing.T) {
	for p, want := range map[packet][3]split.Lead{
		{10_000, 10}: {split.Neither, split.Late, split.Late},
		// Whole cents hold the first shares to one cent, and the rest is left over.
		{14, 10}: {split.Late, split.Late, split.Late},
	} {
		if got := leads(fairness(t, split.DoubleMean, 1, p, 20_000)); got != want {
			t.Errorf("%+v has the leads %v, want %v", p, got, want)
		}
	}
}

func TestFairnessDoesNotMistakeNoiseForALead(t *testing.T) {
	for seed := range uint64(100) {
		for _, rule := range []split.Rule{split.Cuts, split.Equal} {
			if got := leads(fairness(t, rule, seed, packet{1003, 7}, 300)); got != [3]split.Lead{} {
				t.Errorf("%s, seed %d, has the leads %v", rule, seed, got)
			}
		}
	}
}

func TestFairnessDividesTiesAndStaysExactForHugeShares(t *testing.T) {
	for _, p := range fairness(t, split.Equal, 1, packet{split.MaxMoney, 4}, 100).Positions {
		if p.Mean != split.MaxMoney/4 || p.Spread != 0 || p.Luckiest != 0.25 {
			t.Errorf("got %+v", p)
		}
	}
	for _, p := range fairness(t, split.Equal, 1, packet{split.MaxMoney - 2, 4}, 10_000).Positions {
		near(t, "the spread of an odd cent", p.Spread, 0.5, 0.01)
	}
}

func TestFairnessCoversEveryPositionOnce(t *testing.T) {
	for count, rows := range map[int64]int{1: 1, 2: 2, 20: 20, 21: 10, 1009: 10} {
		f := fairness(t, split.DoubleMean, 1, packet{50_000, count}, 100)
		var last int
		var money, luck float64
		for _, p := range f.Positions {
			if p.First != last+1 || p.Last < p.First {
				t.Fatalf("%+v follows position %d", p, last)
			}
			last = p.Last
			money += p.Mean * float64(p.Last-p.First+1)
			luck += p.Luckiest * float64(p.Last-p.First+1)
		}
		if len(f.Positions) != rows || int64(last) != count {
			t.Errorf("%d shares gave %d rows, up to position %d", count, len(f.Positions), last)
		}
		near(t, "the sum of the means", money, 50_000, 1e-9)
		near(t, "the sum of the chances", luck, 1, 1e-9)
	}
}

func TestFairnessRefusesBadInputAndStopsWhenCancelled(t *testing.T) {
	if _, err := split.Cuts.Fairness(t.Context(), seeded(1), 100, 0, 100); err == nil {
		t.Error("no shares: no error")
	}
	if _, err := split.Cuts.Fairness(t.Context(), seeded(1), 100, 10, split.MinTrials-1); err == nil {
		t.Error("too few trials: no error")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := split.Cuts.Fairness(ctx, seeded(1), 100, 10, 100); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: got %v", err)
	}
}
