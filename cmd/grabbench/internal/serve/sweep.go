package serve

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"example.com/grabbench/bench"
)

const (
	itemsPerSweep = 200
	sweepsToPrune = 60
	// retryAfter is how long an item that a sweep failed on stands aside.
	retryAfter = 5 * time.Second
)

//go:embed last_win.lua
var lastWinScript string

// keepSweeping refunds and deletes items as they fall due, until ctx ends. Every
// step can be repeated, so instances need not take turns.
func (s *Service) keepSweeping(ctx context.Context) {
	ticker := time.NewTicker(s.config.SweepEvery)
	defer ticker.Stop()
	for count, failing := 1, false; ; count++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		var err error
		for _, sh := range s.shelves {
			err = errors.Join(err, sh.sweep(ctx))
			if count%sweepsToPrune == 0 {
				sh.prune()
			}
		}
		if err != nil && !failing && ctx.Err() == nil {
			s.config.Warn(err)
		}
		failing = err != nil
	}
}

func (s *shelf) sweep(ctx context.Context) error {
	// A full Redis refuses to save, and only deleting can cure that.
	saveErr := s.saveWins(ctx)
	for {
		if more, err := s.sweepPage(ctx); err != nil || !more {
			return errors.Join(saveErr, err)
		}
	}
}

// prune forgets the items that another instance has deleted.
func (s *shelf) prune() {
	now := s.now()
	s.cacheMu.Lock()
	defer s.cacheMu.Unlock()
	maps.DeleteFunc(s.cache, func(_ string, e *entry) bool { return s.pastRetention(e.deadline, now) })
}

func (s *shelf) saveWins(ctx context.Context) error {
	s.winsMu.Lock()
	entries := s.unsaved
	s.unsaved = map[*entry]struct{}{}
	s.winsMu.Unlock()

	for chunk := range slices.Chunk(slices.Collect(maps.Keys(entries)), itemsPerSweep) {
		pipe := s.sweeps.Redis.Pipeline()
		for _, e := range chunk {
			lastWin := e.lastWin.Load()
			pipe.Eval(ctx, lastWinScript, []string{s.termsKey(e.item.ID)}, lastWin)
			if s.kind == bench.Packet { // that win may have emptied it
				look := due(e.item.ID, lastWin+s.config.Retention.Microseconds())
				pipe.ZAddArgs(ctx, s.dueKey(), redis.ZAddArgs{XX: true, LT: true, Members: []redis.Z{look}})
			}
		}
		if _, err := pipe.Exec(ctx); err != nil {
			s.winsMu.Lock()
			maps.Copy(s.unsaved, entries)
			s.winsMu.Unlock()
			return fmt.Errorf("saving the times of wins: %w", err)
		}
	}
	return nil
}

// sweepPage settles some of the items that are due, and says if more may be.
func (s *shelf) sweepPage(ctx context.Context) (more bool, err error) {
	ids, err := s.sweeps.Redis.ZRangeArgs(ctx, redis.ZRangeArgs{
		Key: s.dueKey(), ByScore: true, Start: "-inf", Stop: s.now(), Count: itemsPerSweep,
	}).Result()
	if err != nil {
		return false, fmt.Errorf("sweeping %ss: %w", nouns[s.kind], err)
	}
	if len(ids) > 0 && s.settle(ctx, ids) != nil {
		return false, s.settleEach(ctx, ids)
	}
	return len(ids) == itemsPerSweep, nil
}

// settleEach sets aside the items that fail, lest one block all that follow.
func (s *shelf) settleEach(ctx context.Context, ids []string) (last error) {
	for _, id := range ids {
		if err := s.settle(ctx, []string{id}); err != nil {
			last = fmt.Errorf("sweeping a %s: %w", nouns[s.kind], err)
			if s.sweeps.Redis.ZAddXX(ctx, s.dueKey(), due(id, s.now()+retryAfter.Microseconds())).Err() != nil {
				break
			}
		}
	}
	return last
}

// settle refunds, deletes or reschedules each item. A deleted item is torn down
// once more when no grab can be in flight, since some strategies' grabs would
// bring a key back; only then does its id leave the schedule.
func (s *shelf) settle(ctx context.Context, ids []string) error {
	described, orphans, err := s.readDue(ctx, ids)
	if err != nil {
		return err
	}
	items := make([]*bench.Item, len(described))
	for i, d := range described {
		items[i] = d.item
	}
	states, err := s.strategy.Supply(ctx, s.sweeps, items)
	if err != nil {
		return err
	}
	if err := s.strategy.Teardown(ctx, s.sweeps, orphans); err != nil {
		return err
	}

	var deleted []*bench.Item
	changes := s.sweeps.Redis.TxPipeline()
	for _, item := range orphans {
		changes.ZRem(ctx, s.dueKey(), item.ID)
		s.forget(item.ID)
	}
	for i, d := range described {
		next, err := s.advance(ctx, d, states[i])
		if err != nil {
			return err
		}
		if next == 0 {
			deleted, next = append(deleted, d.item), s.afterInFlight()
			changes.Unlink(ctx, s.termsKey(d.item.ID))
		}
		changes.ZAddXX(ctx, s.dueKey(), due(d.item.ID, next))
	}
	if _, err := changes.Exec(ctx); err != nil {
		return err
	}
	for _, item := range deleted {
		s.forget(item.ID)
	}
	return s.strategy.Teardown(ctx, s.sweeps, deleted)
}

type dueItem struct {
	item  *bench.Item
	since int64
	terms
}

// readDue sorts ids into those with terms and those without, and leaves out any
// that another instance has settled meanwhile.
func (s *shelf) readDue(ctx context.Context, ids []string) (described []dueItem, orphans []*bench.Item, err error) {
	pipe := s.sweeps.Redis.Pipeline()
	hashes := make([]*redis.MapStringStringCmd, len(ids))
	for i, id := range ids {
		hashes[i] = pipe.HGetAll(ctx, s.termsKey(id))
	}
	times := pipe.ZMScore(ctx, s.dueKey(), ids...)
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, nil, err
	}
	for i, id := range ids {
		var t terms
		since := int64(times.Val()[i])
		switch err := hashes[i].Scan(&t); {
		case err != nil:
			return nil, nil, err
		case since > s.now():
		case t.Strategy == "":
			orphans = append(orphans, s.item(id, t))
		default:
			described = append(described, dueItem{s.item(id, t), since, t})
		}
	}
	return described, orphans, nil
}

// advance refunds a packet that has expired. It returns when the item is next
// due, or 0 if it should be deleted.
func (s *shelf) advance(ctx context.Context, d dueItem, state bench.State) (next int64, err error) {
	if state.Remaining == nil {
		return 0, nil
	}
	now, finished := s.now(), d.Deadline
	// Only a packet finishes early. Under some strategies, stock that looks sold
	// out is about to be put back.
	emptied := s.kind == bench.Packet && *state.Remaining == 0 && state.Refunded.Shares == 0
	switch {
	case emptied && d.LastWin > 0:
		finished = min(finished, d.LastWin)
	case now < d.Deadline:
		return d.Deadline, nil
	case s.kind == bench.Packet && (*state.Remaining > 0 || d.since <= d.Deadline):
		limited, cancel := context.WithTimeout(ctx, s.config.Timeout)
		defer cancel()
		if _, err := s.refunder.Refund(limited, d.item); err != nil {
			return 0, err
		}
		// A refund that is late, because no instance was running, can be read
		// for as long as any other, whichever instance has just made it.
		finished = now
	}
	if s.pastRetention(finished, now) {
		return 0, nil
	}
	return finished + s.config.Retention.Microseconds(), nil
}
