package split_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/grabbench/bench/split"
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

type packet struct{ money, count int64 }

// packets are the edges, then random ones from crowded to huge.
func packets() []packet {
	all := []packet{
		{1, 1}, {split.MaxMoney, 1}, {2, 2}, {3, 2}, {1000, 1000}, {1001, 1000}, {1999, 1000},
		{1<<53 + 1, 3}, {split.MaxMoney, 2}, {split.MaxMoney, 1000}, {split.MaxMoney - 1, 7},
	}
	random := seeded(1)
	for range 2000 {
		count := 1 + random.Int64N(50)
		all = append(all, packet{count + random.Int64N(1<<random.IntN(60)), count})
	}
	return all
}

func mustSplit(t *testing.T, rule split.Rule, random *rand.Rand, p packet) []int64 {
	t.Helper()
	shares, err := rule.Shares(random, p.money, p.count)
	if err != nil {
		t.Fatalf("%s of %+v: %v", rule, p, err)
	}
	return shares
}

func TestSharesSumToTheTotalAndNoneIsBelowACent(t *testing.T) {
	for _, rule := range split.Rules {
		random := seeded(2)
		for _, p := range packets() {
			shares, left := mustSplit(t, rule, random, p), p.money
			for _, share := range shares {
				if share < 1 || share > left {
					t.Fatalf("%s of %+v has a share of %d with %d left", rule, p, share, left)
				}
				left -= share
			}
			if left != 0 || int64(len(shares)) != p.count {
				t.Fatalf("%s of %+v gave %d shares and left %d", rule, p, len(shares), left)
			}
		}
	}
}

func TestDoubleMeanStaysBelowTwiceTheMeanOfWhatIsLeft(t *testing.T) {
	random := seeded(3)
	for _, p := range packets() {
		left := p.money
		for i, share := range mustSplit(t, split.DoubleMean, random, p) {
			if bound := 2 * left / (p.count - int64(i)); share >= bound {
				t.Fatalf("share %d of %+v is %d, not below %d", i, p, share, bound)
			}
			left -= share
		}
	}
}

func TestEqualSharesDifferByACentAtMost(t *testing.T) {
	random := seeded(4)
	for _, p := range packets() {
		if shares := mustSplit(t, split.Equal, random, p); slices.Max(shares)-slices.Min(shares) > 1 {
			t.Fatalf("%+v gave %v", p, shares)
		}
	}
}

func TestEveryPossibleDrawIsEquallyLikely(t *testing.T) {
	const trials = 30_000
	for _, c := range []struct {
		rule split.Rule
		packet
		looked, possible int
	}{
		{split.DoubleMean, packet{20, 4}, 1, 9}, // the first share is 1 to 9
		{split.Cuts, packet{6, 3}, 3, 10},       // 2 cuts at 5 points
		{split.Equal, packet{6, 4}, 4, 6},       // 2 odd cents in 4 places
	} {
		seen, random := map[string]float64{}, seeded(5)
		for range trials {
			seen[fmt.Sprint(mustSplit(t, c.rule, random, c.packet)[:c.looked])]++
		}
		if len(seen) != c.possible {
			t.Errorf("%s drew %v, want %d different draws", c.rule, seen, c.possible)
		}
		for draw, times := range seen {
			if want := trials / float64(c.possible); math.Abs(times-want) > 4*math.Sqrt(want) {
				t.Errorf("%s drew %s %v times, want about %.0f", c.rule, draw, times, want)
			}
		}
	}
}

func TestTheSeedDecidesTheShares(t *testing.T) {
	for _, rule := range split.Rules {
		with := func(seed uint64) []int64 { return mustSplit(t, rule, seeded(seed), packet{10_050, 100}) }
		if first, again, other := with(1), with(1), with(2); !slices.Equal(first, again) || slices.Equal(first, other) {
			t.Errorf("%s: seed 1 gave %v, then %v; seed 2 gave %v", rule, first, again, other)
		}
	}
}

func TestAnImpossiblePacketIsAnError(t *testing.T) {
	for p, want := range map[packet]string{
		{9, 10}:                 "9 cents cannot be split into 10 shares",
		{0, 1}:                  "0 cents cannot be split",
		{-5, 1}:                 "-5 cents cannot be split",
		{10, 0}:                 "at least 1 share",
		{10, -1}:                "at least 1 share",
		{split.MaxMoney + 1, 2}: "past the limit",
	} {
		for _, rule := range split.Rules {
			if _, err := rule.Shares(seeded(1), p.money, p.count); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s of %+v: got %v, want %q", rule, p, err, want)
			}
		}
	}
	if _, err := split.Rule("halves").Shares(seeded(1), 10, 2); err == nil || !strings.Contains(err.Error(), "halves") {
		t.Errorf("an unknown rule: got %v", err)
	}
}
