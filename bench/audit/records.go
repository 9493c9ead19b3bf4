package audit

import (
	"slices"
	"strconv"
)

// file sorts an item's records by user. single says that a user can hold only
// one unit, so that a mention proves exactly one.
func (a *auditor) file(index int, single bool) {
	it := &a.items[index]
	records := it.state.Records
	counted := records.HasAmounts && it.Money == 0
	it.recorded = record{kept: true, exact: counted || single, paid: records.HasAmounts && it.Money > 0}
	tally := func(amount int64) holding {
		entry := holding{units: 1}
		if counted {
			entry.units = amount
		} else if it.recorded.paid {
			entry.cents = amount
			it.recordedUnderCent += one(amount < 1)
		}
		it.recorded.add(entry)
		return entry
	}

	users, _ := a.ledger.Crowd.Size()
	if a.slots == nil {
		a.slots = make([]int32, users+1)
	}
	a.holdings = slices.Grow(a.holdings, len(records.Entries))
	strangers := map[string]bool{}
	stranger := func(name string, entry holding) {
		if entry.units > 0 && !strangers[name] {
			strangers[name] = true
			a.silentWins++
			if len(a.strangers) < maxExamples {
				a.strangers = append(a.strangers, Example{Item: it.ID, User: name, Record: it.describe(entry)})
			}
		}
	}
	var indexes []int
	for _, entry := range records.Entries {
		held := tally(entry.Amount)
		if indexes = indexes[:0]; entry.User >= 1 && entry.User <= int64(users) {
			indexes = a.ledger.Crowd.Indexes(int(entry.User), indexes)
		}
		if len(indexes) == 0 || a.ledger.Crowd.Click(indexes[0]).Item != index {
			stranger(strconv.FormatInt(entry.User, 10), held)
		} else if slot := &a.slots[entry.User]; *slot == 0 {
			*slot, a.holdings = int32(len(a.holdings)), append(a.holdings, held)
		} else {
			a.holdings[*slot].add(held)
		}
	}
	for _, entry := range records.Strangers {
		stranger(entry.User, tally(entry.Amount))
	}
}

func (h *holding) add(other holding) {
	h.units, h.cents = addCents(h.units, other.units), addCents(h.cents, other.cents)
}
