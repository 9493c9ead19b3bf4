package bench

import (
	"sync"
	"time"
)

// A Ledger is everything that the callers of one sale were told.
type Ledger struct {
	Items []*Item
	Crowd Crowd
	// Entries has one entry for each of the crowd's attempts, by index.
	Entries []Entry
	// Amounts has the cents of each answer, by index. It is nil for stock.
	Amounts []int64
	// Expiry is nil unless the sale was meant to expire.
	Expiry *Sweep
	// Elapsed runs from the opening of the gate to the last answer.
	Elapsed time.Duration
	// CutShort is why the crowd did not finish, or nil.
	CutShort error
	// Errors counts the messages of attempts and sweeps that went wrong.
	Errors map[string]int64

	errorsMu sync.Mutex
}

// An Entry is what happened to one attempt. It is kept small because a ledger
// may hold tens of millions.
type Entry struct {
	// BeganNanos runs from the opening of the gate. The times are floats, good
	// to seven digits, to cover microseconds and hours alike.
	BeganNanos, LatencyNanos float32

	Retries uint16
	Outcome Outcome
	Marks   Marks
}

// Marks are the yes-or-no facts about an attempt.
type Marks uint8

// The marks.
const (
	Local       Marks = 1 << iota // answered without asking the store
	AfterRefund                   // began after every sweeper had finished
)

// A Sweep is what the sweepers of an expired sale were told.
type Sweep struct {
	// Refunds lists, for each item, every refund that was not zero.
	Refunds [][]Refund
	// Failures counts the calls that ended in an error, and may have refunded.
	Failures int
}

// maxMessages bounds Errors when every message is different.
const maxMessages = 20

// NewLedger returns a ledger in which no attempt has been made.
func NewLedger(items []*Item, crowd Crowd) *Ledger {
	_, attempts := crowd.Size()
	ledger := &Ledger{Items: items, Crowd: crowd, Entries: make([]Entry, attempts), Errors: map[string]int64{}}
	if items[0].Money > 0 {
		ledger.Amounts = make([]int64, attempts)
	}
	return ledger
}

// Record stores what [Ask] returned for an attempt, and returns its entry for
// the caller to add times. Different indexes may be recorded at once.
func (l *Ledger) Record(index int, answer Answer, err error) *Entry {
	entry := &l.Entries[index]
	entry.Outcome, entry.Retries = answer.Outcome, uint16(min(answer.Retries, 1<<16-1))
	if answer.Local {
		entry.Marks |= Local
	}
	if l.Amounts != nil {
		l.Amounts[index] = answer.Amount
	}
	if err != nil {
		l.countError(err)
	}
	return entry
}

// Count returns the number of attempts with each outcome.
func (l *Ledger) Count() (counts [Unknown + 1]int64) {
	for i := range l.Entries {
		counts[l.Entries[i].Outcome]++
	}
	return counts
}

func (l *Ledger) countError(err error) {
	message := err.Error()
	l.errorsMu.Lock()
	defer l.errorsMu.Unlock()
	if _, known := l.Errors[message]; !known && len(l.Errors) >= maxMessages {
		message = "other messages"
	}
	l.Errors[message]++
}
