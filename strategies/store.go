package strategies

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"example.com/grabbench/bench"
)

// A Store is the way a built-in strategy lays a sale out in Redis.
type Store interface {
	// Setup opens the sales. No item can be grabbed until it is whole.
	Setup(ctx context.Context, env bench.Env, items []*bench.Item) error
	// ReadBack returns the whole state of each item.
	ReadBack(ctx context.Context, env bench.Env, items []*bench.Item) ([]bench.State, error)
	// Teardown deletes the items' keys.
	Teardown(ctx context.Context, env bench.Env, items []*bench.Item) error
	// Supply is ReadBack without the records. An item whose sale has not opened
	// has a nil Remaining.
	Supply(ctx context.Context, env bench.Env, items []*bench.Item) ([]bench.State, error)
	// Page returns about count of an item's records, from cursor 0 onwards,
	// and the next cursor, which is 0 after the last page.
	Page(ctx context.Context, env bench.Env, item *bench.Item, cursor uint64, count int64) ([]Holding, uint64, error)
}

// A Holding is one record: a user with their units, or for a packet their cents.
type Holding struct {
	User   string
	Amount int64
}

const (
	itemsPerTrip  = 1000
	valuesPerPage = 10_000
)

// forItems queues commands for each item and sends them in a few round trips.
func forItems(ctx context.Context, client redis.Cmdable, items []*bench.Item, queue func(redis.Pipeliner, *bench.Item)) error {
	for chunk := range slices.Chunk(items, itemsPerTrip) {
		err := read(ctx, client, func(pipe redis.Pipeliner) {
			for _, item := range chunk {
				queue(pipe, item)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// unlink deletes the keys that are each item's Key and one of the suffixes.
func unlink(ctx context.Context, client redis.Cmdable, items []*bench.Item, suffixes ...string) error {
	return forItems(ctx, client, items, func(pipe redis.Pipeliner, item *bench.Item) {
		keys := make([]string, len(suffixes))
		for i, suffix := range suffixes {
			keys[i] = item.Key + suffix
		}
		pipe.Unlink(ctx, keys...)
	})
}

// A pager queues the read of one page of a key. Call what it returns once the
// pipeline has been sent.
type pager func(ctx context.Context, pipe redis.Pipeliner, key string, cursor uint64, count int64) func() (values []string, next uint64)

// hashPage gives fields and values in turn. HSCAN repeats a field only if the
// hash shrinks during the scan, which cannot happen once the grabs have ended.
func hashPage(ctx context.Context, pipe redis.Pipeliner, key string, cursor uint64, count int64) func() ([]string, uint64) {
	return pipe.HScan(ctx, key, cursor, "", count).Val
}

func listPage(ctx context.Context, pipe redis.Pipeliner, key string, cursor uint64, count int64) func() ([]string, uint64) {
	page := pipe.LRange(ctx, key, int64(cursor), int64(cursor)+count-1)
	return func() ([]string, uint64) {
		if int64(len(page.Val())) < count {
			return page.Val(), 0
		}
		return page.Val(), cursor + uint64(count)
	}
}

// journalPage reads a list of "cents:user" as hashPage would a hash.
func journalPage(ctx context.Context, pipe redis.Pipeliner, key string, cursor uint64, count int64) func() ([]string, uint64) {
	page := listPage(ctx, pipe, key, cursor, count)
	return func() (pairs []string, next uint64) {
		lines, next := page()
		for _, line := range lines {
			cents, user, _ := strings.Cut(line, ":")
			pairs = append(pairs, user, cents)
		}
		return pairs, next
	}
}

// scan visits every page of one key of each item. Many small keys share a round
// trip, and a large one never blocks Redis or fills memory.
func scan(ctx context.Context, client redis.Cmdable, items []*bench.Item, suffix string, page pager, visit func(index int, values []string) error) error {
	type place struct {
		index  int
		cursor uint64
	}
	pending := make([]place, len(items))
	for i := range pending {
		pending[i].index = i
	}
	for len(pending) > 0 {
		trip := pending[:min(len(pending), itemsPerTrip)]
		pending = pending[len(trip):]
		pages := make([]func() ([]string, uint64), len(trip))
		err := read(ctx, client, func(pipe redis.Pipeliner) {
			for i, at := range trip {
				pages[i] = page(ctx, pipe, items[at.index].Key+suffix, at.cursor, max(100, valuesPerPage/int64(len(trip))))
			}
		})
		if err != nil {
			return err
		}
		for i, at := range trip {
			values, next := pages[i]()
			if err := visit(at.index, values); err != nil {
				return err
			}
			if next != 0 {
				pending = append(pending, place{at.index, next})
			}
		}
	}
	return nil
}

// records is the key in which a store keeps its winners.
type records struct {
	suffix string
	page   pager
}

// readBack adds the records to the store's supply. They are kept under the Key of
// parts: the items themselves, or equally many shards for each.
func (r records) readBack(ctx context.Context, env bench.Env, store Store, items, parts []*bench.Item) ([]bench.State, error) {
	states, err := store.Supply(ctx, env, items)
	if err != nil {
		return nil, err
	}
	for i := range states {
		if states[i].Remaining == nil {
			return nil, fmt.Errorf("the keys of item %s are gone", items[i].ID)
		}
		states[i].Records = bench.Holdings()
	}
	return states, scan(ctx, env.Redis, parts, r.suffix, r.page, func(index int, pairs []string) error {
		return eachHolding(pairs, states[index/(len(parts)/len(items))].Records.Add)
	})
}

func (r records) readPage(ctx context.Context, env bench.Env, item *bench.Item, cursor uint64, count int64) ([]Holding, uint64, error) {
	var page func() ([]string, uint64)
	err := read(ctx, env.Redis, func(pipe redis.Pipeliner) { page = r.page(ctx, pipe, item.Key+r.suffix, cursor, count) })
	if err != nil {
		return nil, 0, err
	}
	pairs, next := page()
	holdings := make([]Holding, 0, len(pairs)/2)
	err = eachHolding(pairs, func(user string, amount int64) { holdings = append(holdings, Holding{user, amount}) })
	return holdings, next, err
}

// eachHolding passes over the zeros that a claim leaves when it is given back.
func eachHolding(pairs []string, visit func(user string, amount int64)) error {
	for pair := range slices.Chunk(pairs, 2) {
		amount, err := strconv.ParseInt(pair[1], 10, 64)
		if err != nil {
			return err
		}
		if amount != 0 {
			visit(pair[0], amount)
		}
	}
	return nil
}
