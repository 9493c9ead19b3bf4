package round

import (
	"slices"
	"strconv"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"gonum.org/v1/gonum/stat"

	"example.com/grabbench/bench"
	"example.com/grabbench/bench/audit"
	"example.com/grabbench/bench/result"
)

// Judge fills in everything about a run that does not depend on time.
func Judge(run *result.Run, ledger *bench.Ledger, found Evidence) {
	run.Report, run.Errors = audit.Judge(ledger, found.States, found.Unread), ledger.Errors
	for outcome, count := range ledger.Count() {
		if outcome != 0 && count > 0 {
			run.Outcomes[bench.Outcome(outcome)] = count
			run.Attempts += count
		}
	}
	var retries int64
	for _, entry := range ledger.Entries {
		retries += int64(entry.Retries)
		if entry.Marks&bench.Local != 0 {
			run.LocalAnswers++
		}
	}
	run.RetriesPerAttempt = float64(retries) / float64(max(run.Attempts, 1))
	run.Remaining = remaining(found.States)
	if ledger.Amounts != nil {
		run.Packet = packet(ledger)
	}
}

func remaining(states []bench.State) *int64 {
	if states == nil {
		return nil
	}
	var sum int64
	for _, state := range states {
		if state.Remaining == nil {
			return nil
		}
		sum += *state.Remaining
	}
	return &sum
}

// soldOut reports whether grabs alone emptied every item.
func soldOut(run *result.Run, states []bench.State) bool {
	if run.Packet != nil && run.Packet.RefundedShares > 0 {
		return false
	}
	if run.Remaining == nil {
		return run.UnitsWon >= run.Workload.Stock*int64(run.Workload.Items)
	}
	return !slices.ContainsFunc(states, func(state bench.State) bool { return *state.Remaining > 0 })
}

func packet(ledger *bench.Ledger) *result.Packet {
	var summary result.Packet
	if ledger.Expiry != nil {
		for _, refund := range slices.Concat(ledger.Expiry.Refunds...) {
			summary.RefundedCents += refund.Cents
			summary.RefundedShares += refund.Shares
		}
	}
	counted := map[int]bool{} // a user who is told "you hold it" twice has one share
	var amounts []float64
	for index, entry := range ledger.Entries {
		cents := ledger.Amounts[index]
		if entry.Outcome != bench.Won && (entry.Outcome != bench.Holds || cents == 0) {
			continue
		}
		if entry.Outcome == bench.Holds {
			user := ledger.Crowd.Click(index).User
			won := func(other int) bool { return ledger.Entries[other].Outcome == bench.Won }
			if counted[user] || slices.ContainsFunc(ledger.Crowd.Indexes(user, nil), won) {
				continue
			}
			counted[user] = true
		}
		if len(amounts) == 0 || cents > summary.LuckiestCents {
			summary.LuckiestCents, summary.LuckiestUser = cents, strconv.Itoa(ledger.Crowd.Click(index).User)
		}
		if len(amounts) == 0 || cents < summary.SmallestCents {
			summary.SmallestCents = cents
		}
		amounts = append(amounts, float64(cents))
	}
	if len(amounts) > 0 {
		summary.MeanCents, summary.StdDevCents = stat.PopMeanStdDev(amounts, nil)
	}
	return &summary
}

// No attempt outlasts a day, and anything longer is recorded as one.
const longestLatency = int64(24 * time.Hour)

func newHistogram() *hdrhistogram.Histogram { return hdrhistogram.New(1, longestLatency, 3) }

func speed(ledger *bench.Ledger, soldOut bool) *result.Speed {
	var histograms [bench.Unknown + 1]*hdrhistogram.Histogram
	var lastWin float64
	for _, entry := range ledger.Entries {
		if histograms[entry.Outcome] == nil {
			histograms[entry.Outcome] = newHistogram()
		}
		_ = histograms[entry.Outcome].RecordValue(min(int64(entry.LatencyNanos), longestLatency)) // always in range
		if entry.Outcome == bench.Won || entry.Outcome == bench.Holds {
			lastWin = max(lastWin, float64(entry.BeganNanos)+float64(entry.LatencyNanos))
		}
	}

	elapsed := max(ledger.Elapsed, 1)
	speed := &result.Speed{
		AttemptsPerSec:   float64(len(ledger.Entries)) / elapsed.Seconds(),
		ElapsedMs:        milliseconds(float64(elapsed)),
		LatencyByOutcome: map[bench.Outcome]result.Latency{},
	}
	if soldOut && lastWin > 0 {
		speed.SellOutMs = new(milliseconds(min(lastWin, float64(elapsed))))
	}
	all := newHistogram()
	for outcome, histogram := range histograms {
		if histogram != nil {
			all.Merge(histogram)
			speed.LatencyByOutcome[bench.Outcome(outcome)] = latency(histogram)
		}
	}
	speed.Latency = latency(all)
	return speed
}

func latency(histogram *hdrhistogram.Histogram) result.Latency {
	at := func(percentile float64) float64 {
		return milliseconds(float64(histogram.ValueAtPercentile(percentile)))
	}
	return result.Latency{P50: at(50), P90: at(90), P99: at(99), P999: at(99.9), Max: milliseconds(float64(histogram.Max()))}
}

func milliseconds(nanoseconds float64) float64 { return nanoseconds / float64(time.Millisecond) }
