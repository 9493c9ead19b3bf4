// Package result is the data that a run leaves behind, and from which every
// report is made. Its JSON form is result.json.
package result

import (
	"time"

	"example.com/grabbench/bench"
	"example.com/grabbench/bench/audit"
	"example.com/grabbench/bench/target"
	"example.com/grabbench/scenarios"
)

// Format is the version of result.json that this package writes.
const Format = 1

// A Result is everything that one command found.
type Result struct {
	Format  int       `json:"format"`
	Started time.Time `json:"started"`
	// Command repeats the run. It holds no credentials.
	Command string  `json:"command"`
	Machine Machine `json:"machine"`
	// Server is nil if no strategy used Redis directly.
	Server *target.Server `json:"server,omitempty"`
	Runs   []Run          `json:"runs"`
}

// Machine describes where the load came from.
type Machine struct {
	OS    string `json:"os"`
	Arch  string `json:"arch"`
	CPU   string `json:"cpu,omitempty"`
	Cores int    `json:"cores"`
	Go    string `json:"go"`
	// Threads is how many of the cores the load could use at once.
	Threads int `json:"threads"`
}

// A Run is one round of one strategy.
type Run struct {
	Scenario string `json:"scenario"`
	Strategy string `json:"strategy"`
	Round    int    `json:"round"`
	audit.Report
	// Breaches are the thresholds that the run did not hold, in words.
	Breaches []string           `json:"breaches,omitempty"`
	Workload scenarios.Workload `json:"workload"`

	// Attempts counts those that were made.
	Attempts int64 `json:"attempts"`
	// Remaining is summed over the items, and nil if it was not read back.
	Remaining *int64                  `json:"remaining"`
	Outcomes  map[bench.Outcome]int64 `json:"outcomes"`
	Errors    map[string]int64        `json:"errors,omitempty"`

	RetriesPerAttempt float64 `json:"retries_per_attempt"`
	// LocalAnswers counts the attempts that never reached the store.
	LocalAnswers int64 `json:"local_answers,omitempty"`
	// Traffic is nil if the grabs did not go to Redis from this process.
	*Traffic
	// Speed is nil if the timings mean nothing: on miniredis, or when cut short.
	*Speed
	Packet   *Packet   `json:"packet,omitempty"`
	TinySale *TinySale `json:"tiny_sale,omitempty"`
}

// Traffic is what the client sent to Redis. A script counts as one command.
type Traffic struct {
	CommandsPerAttempt   float64 `json:"commands_per_attempt"`
	RoundTripsPerAttempt float64 `json:"round_trips_per_attempt"`
}

// Speed is a run's timings.
type Speed struct {
	AttemptsPerSec float64 `json:"attempts_per_sec"`
	ElapsedMs      float64 `json:"elapsed_ms"`
	// SellOutMs is when the last winner was told, if nothing was left.
	SellOutMs *float64 `json:"sell_out_ms,omitempty"`
	// AuditMs is the time taken by the audit and the histograms.
	AuditMs          float64                   `json:"audit_ms"`
	Latency          Latency                   `json:"latency_ms"`
	LatencyByOutcome map[bench.Outcome]Latency `json:"latency_ms_by_outcome"`
}

// Latency is read from an HDR histogram, in milliseconds.
type Latency struct {
	P50  float64 `json:"p50"`
	P90  float64 `json:"p90"`
	P99  float64 `json:"p99"`
	P999 float64 `json:"p99_9"`
	Max  float64 `json:"max"`
}

// Packet is the money that callers were told of, over all packets, in cents.
type Packet struct {
	RefundedCents  int64 `json:"refunded_cents"`
	RefundedShares int64 `json:"refunded_shares"`
	// The rest describe the shares that were won, and are 0 if none was.
	LuckiestUser  string  `json:"luckiest_user,omitempty"`
	LuckiestCents int64   `json:"luckiest_cents"`
	SmallestCents int64   `json:"smallest_cents"`
	MeanCents     float64 `json:"mean_cents"`
	StdDevCents   float64 `json:"std_dev_cents"`
}

// TinySale is the sale played one request at a time before the load.
type TinySale struct {
	// Skipped says why there was none.
	Skipped string        `json:"skipped,omitempty"`
	Verdict audit.Verdict `json:"verdict,omitempty"`
	// Transcript is kept only if the verdict is not a pass, or on a dry run.
	Transcript []Scene `json:"transcript,omitempty"`
}

// A Scene is one request, or the set-up or read-back, with its calls and replies.
type Scene struct {
	Title string   `json:"title"`
	Lines []string `json:"lines"`
}
