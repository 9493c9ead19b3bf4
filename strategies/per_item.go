package strategies

import (
	"runtime"
	"sync"
	"weak"

	"example.com/grabbench/bench"
)

// perItem is what a grabber remembers of each item. An entry goes when its item
// does, so that a service which runs for months does not collect them.
type perItem[T any] struct{ entries sync.Map }

func (p *perItem[T]) get(item *bench.Item) (value T, found bool) {
	entry, _ := p.entries.Load(weak.Make(item))
	value, found = entry.(T)
	return value, found
}

func (p *perItem[T]) set(item *bench.Item, value T) {
	key := weak.Make(item)
	if _, known := p.entries.Swap(key, value); !known {
		runtime.AddCleanup(item, p.entries.Delete, any(key))
	}
}
