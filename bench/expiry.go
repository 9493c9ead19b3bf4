package bench

import (
	"context"
	"sync"
)

// Expiry ends a sale of packets while the crowd is still grabbing.
type Expiry struct {
	// After is the fraction of the attempts that begin before the sweepers do.
	After float64 `yaml:"after" json:"after" jsonschema:"required,minimum=0,maximum=0.9"`
	// Sweepers is how many callers race to refund each packet.
	Sweepers int `yaml:"sweepers" json:"sweepers" jsonschema:"required,minimum=1"`
}

// lateShare is the part of the crowd that waits for the refund before it
// grabs, so that "nobody is paid after it" is always put to the test.
const lateShare = 0.05

type sweeper struct {
	sweepers      int
	refunder      Refunder
	ledger        *Ledger
	excuses       func(error) bool // may be nil
	trigger, late int
	swept         chan struct{}
}

func newSweeper(expiry Expiry, refunder Refunder, ledger *Ledger, excuses func(error) bool) *sweeper {
	attempts := float64(len(ledger.Entries))
	ledger.Expiry = &Sweep{Refunds: make([][]Refund, len(ledger.Items))}
	return &sweeper{
		sweepers: expiry.Sweepers, refunder: refunder, ledger: ledger, excuses: excuses,
		trigger: int(attempts * expiry.After), late: int(attempts * (1 - lateShare)),
		swept: make(chan struct{}),
	}
}

// reach is called before each attempt. It reports whether the attempt comes
// after the refund.
func (s *sweeper) reach(ctx context.Context, index int) bool {
	if index == s.trigger {
		s.sweep(ctx)
	}
	if index >= s.late {
		select {
		case <-s.swept:
		case <-ctx.Done():
		}
	}
	select {
	case <-s.swept:
		return true
	default:
		return false
	}
}

func (s *sweeper) sweep(ctx context.Context) {
	defer close(s.swept)
	var mu sync.Mutex
	var racing sync.WaitGroup
	told := s.ledger.Expiry
	gate := make(chan struct{})
	for range s.sweepers {
		racing.Go(func() {
			<-gate
			for i, item := range s.ledger.Items {
				refund, err := s.refunder.Refund(ctx, item)
				mu.Lock()
				if err != nil {
					if told.Failures++; s.excuses != nil && s.excuses(err) {
						told.Excused++
					}
					s.ledger.CountErrors("refund: "+err.Error(), 1)
				} else if refund != (Refund{}) {
					told.Refunds[i] = append(told.Refunds[i], refund)
				}
				mu.Unlock()
			}
		})
	}
	close(gate)
	racing.Wait()
}
