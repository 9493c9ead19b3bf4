package round

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"example.com/grabbench/bench"
	"example.com/grabbench/bench/result"
	"example.com/grabbench/scenarios"
)

// TinyUsers is how many users the tiny sale has.
const TinyUsers = 5

// A first user whose limit is higher than this many requests stops short of it.
const maxTinyWins = 20

// tinyPlan scales a workload down to: the first user wins up to the limit and
// asks again, two more take the rest, and two come too late.
func tinyPlan(full scenarios.Workload) (scenarios.Workload, bench.Queue) {
	quantity := slices.Min(full.Quantity)
	wins, clicks := int64(2), int64(2)
	if fit := full.Limit / quantity; fit > 0 && fit <= maxTinyWins {
		wins, clicks = fit, fit+1
	}
	var queue bench.Queue
	for range clicks {
		queue = append(queue, bench.Click{User: 1, Quantity: quantity})
	}
	for user := 2; user <= TinyUsers; user++ {
		queue = append(queue, bench.Click{User: user, Quantity: quantity})
	}

	tiny := scenarios.Workload{
		Kind: full.Kind, Stock: (wins + 2) * quantity, Items: 1, Split: full.Split, Users: TinyUsers, Clicks: 1,
		Lease: full.Lease, Limit: full.Limit, Quantity: []int64{quantity}, Concurrency: 1, Connections: 1, Seed: full.Seed,
	}
	if full.Kind == bench.Packet {
		// Keep the size of a share, and whether the money divides evenly.
		tiny.Money = min(full.Money/full.Stock, maxTinyShare)*tiny.Stock + min(full.Money%full.Stock, 1)
	}
	return tiny, queue
}

const maxTinyShare = 1e16

// TinySale plays a few requests one at a time, and returns them as a run with a
// transcript. Many bugs need no race, and show most clearly here.
func (p *Player) TinySale(ctx context.Context) result.Run {
	workload, queue := tinyPlan(p.Scenario.Workload)
	run := p.NewRun(workload)
	run.TinySale = &result.TinySale{Skipped: p.Entrant.NoTinySale}
	if run.TinySale.Skipped != "" {
		return unplayed(run, fmt.Errorf("the tiny sale is skipped: %s", run.TinySale.Skipped))
	}
	items, err := workload.NewSale()
	if err != nil {
		return unplayed(run, err)
	}
	ledger, script := bench.NewLedger(items, queue), &transcript{}
	found, err := p.sellTiny(ctx, ledger, script, func(ctx context.Context, grabber bench.Grabber) error {
		for index, click := range queue {
			if ledger.CutShort = context.Cause(ctx); ledger.CutShort != nil {
				return nil
			}
			script.scene(fmt.Sprintf("user %d asks for %d", click.User, click.Quantity))
			answer, err := bench.Ask(ctx, grabber, bench.Attempt{
				Item: items[0], User: strconv.Itoa(click.User), Request: strconv.Itoa(index + 1), Quantity: click.Quantity,
			})
			ledger.Record(index, answer, err)
			script.answer(answer, err)
			if answer.Outcome == bench.Unknown {
				ledger.CutShort = cmp.Or(context.Cause(ctx), fmt.Errorf("user %d got no answer", click.User))
				return nil
			}
		}
		return nil
	})
	if err != nil {
		run = unplayed(run, err)
	} else {
		Judge(&run, ledger, found)
	}
	run.TinySale.Verdict, run.TinySale.Transcript = run.Verdict, script.scenes
	return run
}

func (p *Player) sellTiny(ctx context.Context, ledger *bench.Ledger, script *transcript, use func(context.Context, bench.Grabber) error) (found Evidence, err error) {
	err = (&Venue{Player: p, script: script}).open(ctx, nil, func(ctx context.Context, v *Venue) (err error) {
		found, err = v.Sell(ctx, ledger, func() error {
			return v.grabbing(ctx, Link{Connections: 1}, nil, func(_ *bench.Client, grabber bench.Grabber) error { return use(ctx, grabber) })
		})
		return err
	})
	return found, err
}
