package audit

import (
	"fmt"

	"example.com/grabbench/bench"
)

// An item is the fold of one item's users, beside the store's state.
type item struct {
	*bench.Item
	state bench.State

	demand    int64 // units asked for within the limit
	low, high int64
	cents     int64
	moreCents bool
	underCent int64
	lateWins  int64
	recorded  record // the sum of all records

	wantedLeast, wantedTotal int64 // of the users who were wronged

	expired bool // every sweeper finished without an error
	refunds int  // how many sweepers were told that they refunded
	told    bench.Refund
}

// A fault is one item's part in a failed check. The zero value is no fault.
type fault struct {
	count  int64
	cents  bool // count is of cents, not units
	detail string
}

func units(count int64, format string, args ...any) fault {
	return fault{count: count, detail: fmt.Sprintf(format, args...)}
}

func cents(count int64, format string, args ...any) fault {
	return fault{count: count, cents: true, detail: fmt.Sprintf(format, args...)}
}

func (it *item) add(u *user) {
	it.demand += min(u.asked, u.limit)
	it.low += u.low
	it.high += u.high
	it.cents = addCents(it.cents, u.cents)
	it.moreCents = it.moreCents || u.moreCents
	it.underCent += u.underCent
	it.lateWins += u.lateWins
	if u.wronged() {
		if it.wantedTotal == 0 || u.deniedLeast < it.wantedLeast {
			it.wantedLeast = u.deniedLeast
		}
		it.wantedTotal += min(u.deniedTotal, u.room())
	}
}

// refunded is the most that either the sweepers or the store admit to.
func (it *item) refunded() bench.Refund {
	if stored := it.state.Refunded; stored != nil {
		return bench.Refund{Shares: max(it.told.Shares, stored.Shares), Cents: max(it.told.Cents, stored.Cents)}
	}
	return it.told
}

// supply is the stock less any refunded shares.
func (it *item) supply() int64 { return it.Stock - it.refunded().Shares }

// remaining is what was read back or, failing that, the least that can be left.
func (it *item) remaining() int64 {
	if it.state.Remaining != nil {
		return *it.state.Remaining
	}
	return it.supply() - it.high
}

// remainingCents reports the money left in a packet, where the evidence gives it.
func (it *item) remainingCents() (int64, bool) {
	switch {
	case it.Money == 0:
		return 0, false
	case it.state.RemainingCents != nil:
		return *it.state.RemainingCents, true
	case it.state.Remaining != nil:
		return 0, *it.state.Remaining <= 0
	}
	return 0, max(it.low, it.recorded.units) >= it.supply()
}

func (it *item) oversell() fault {
	supply, refund := it.supply(), it.refunded()
	over := max(it.low-supply, it.recorded.units-supply)
	if it.state.Remaining != nil {
		over = max(over, -*it.state.Remaining)
	}
	paid := max(it.cents, it.recorded.cents)
	switch {
	case over > 0:
		return units(over, "%s", it.figures())
	case it.Money > 0 && paid+refund.Cents > it.Money:
		return cents(paid+refund.Cents-it.Money, "%d cents were paid and %d refunded, out of %d", paid, refund.Cents, it.Money)
	case it.lateWins > 0 && it.expired:
		return units(it.lateWins, "requests that began after the refund were paid")
	}
	return fault{}
}

func (it *item) leftover() fault {
	left := it.remaining()
	if it.wantedTotal == 0 || left < it.wantedLeast {
		return fault{}
	}
	return units(min(left, it.wantedTotal), "%s, yet requests for %d more were turned away", it.figures(), it.wantedTotal)
}

func (it *item) balance() fault {
	if it.state.Remaining != nil {
		gone := it.supply() - *it.state.Remaining
		adrift := max(it.low-gone, gone-it.high)
		if it.recorded.exact {
			adrift = max(adrift, gone-it.recorded.units, it.recorded.units-gone)
		}
		if adrift > 0 {
			return units(adrift, "%s", it.figures())
		}
		if it.expired && *it.state.Remaining > 0 {
			return units(*it.state.Remaining, "%s after the packet expired, neither paid nor refunded", it.figures())
		}
	}
	if it.Money == 0 {
		return fault{}
	}
	return it.balanceCents()
}

func (it *item) balanceCents() fault {
	refund := it.refunded()
	payable := it.Money - refund.Cents
	if left, known := it.remainingCents(); known {
		gone := payable - left
		adrift := it.cents - gone
		if !it.moreCents {
			adrift = max(adrift, -adrift)
		}
		if it.recorded.paid {
			adrift = max(adrift, gone-it.recorded.cents, it.recorded.cents-gone)
		}
		if adrift > 0 {
			return cents(adrift, "of %d cents, %d are left and %d were refunded, but callers were told of %d%s",
				it.Money, left, refund.Cents, it.cents, it.recordedCents())
		}
	} else if left := payable - max(it.cents, it.recorded.cents); it.state.Remaining != nil && left < it.remaining() {
		return cents(it.remaining()-left, "%d cents are left for %d shares", left, it.remaining())
	}
	if it.underCent > 0 {
		return units(it.underCent, "shares of less than a cent were handed out")
	}
	if stored := it.state.Refunded; it.expired && stored != nil && stored.Cents != it.told.Cents {
		return cents(max(stored.Cents-it.told.Cents, it.told.Cents-stored.Cents),
			"the sweepers were told of %d cents refunded and the store records %d", it.told.Cents, stored.Cents)
	}
	return fault{}
}

func (it *item) recordedCents() string {
	if !it.recorded.paid {
		return ""
	}
	return fmt.Sprintf(" and the store records %d", it.recorded.cents)
}

// figures states the evidence in units.
func (it *item) figures() string {
	text := fmt.Sprintf("of a stock of %d, callers were told they got %d", it.Stock, it.low)
	if it.high > it.low {
		text += fmt.Sprintf(" (and may have up to %d)", it.high)
	}
	if shares := it.refunded().Shares; shares > 0 {
		text += fmt.Sprintf(", %d went back in refunds", shares)
	}
	if it.recorded.exact {
		text += fmt.Sprintf(", the store records %d", it.recorded.units)
	}
	if it.state.Remaining != nil {
		text += fmt.Sprintf(", and the stock left reads %d", *it.state.Remaining)
	}
	return text
}
