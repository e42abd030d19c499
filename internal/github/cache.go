package github

import (
	"context"
	"math"
	"reflect"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// cache is bounded by bytes. What has been read again outlives what was read
// once, so a stream of large one-off values cannot push out what is polled.
type cache[V any] struct {
	budget int

	mu          sync.Mutex
	once, again segment[V]
	locks       map[string]*keyLock
}

type segment[V any] struct {
	*simplelru.LRU[string, sized[V]]
	bytes int
}

type sized[V any] struct {
	value V
	bytes int
}

// keyLock lets one caller at a time fetch a key.
type keyLock struct {
	held    chan struct{}
	callers int
}

// entryOverhead is about what the list and the map spend on an entry.
const entryOverhead = 200

func newCache[V any](budget int) *cache[V] {
	c := &cache[V]{budget: budget, locks: map[string]*keyLock{}}
	for _, s := range []*segment[V]{&c.once, &c.again} {
		// It fails only on a size below 1.
		s.LRU, _ = simplelru.NewLRU(math.MaxInt, func(_ string, entry sized[V]) { s.bytes -= entry.bytes })
	}
	return c
}

func (s *segment[V]) put(key string, entry sized[V]) {
	s.Add(key, entry)
	s.bytes += entry.bytes
}

func (c *cache[V]) get(key string) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, found := c.once.Peek(key)
	if found {
		c.once.Remove(key)
		c.again.put(key, entry)
	} else {
		entry, found = c.again.Get(key)
	}
	return entry.value, found
}

func (c *cache[V]) add(key string, value V, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	target := &c.once
	if c.once.Remove(key) || c.again.Remove(key) {
		target = &c.again
	}
	// Newcomers always have this much room, or none could be read again.
	newcomers := c.budget / 4
	if bytes += len(key) + entryOverhead; bytes > newcomers {
		return
	}
	target.put(key, sized[V]{value, bytes})
	for c.once.bytes+c.again.bytes > c.budget {
		if c.once.bytes > newcomers {
			c.once.RemoveOldest()
		} else {
			c.again.RemoveOldest()
		}
	}
}

// lock lets one caller at a time fetch a key, so that the others find it cached.
func (c *cache[V]) lock(ctx context.Context, key string) (unlock func(), err error) {
	c.mu.Lock()
	t := c.locks[key]
	if t == nil {
		t = &keyLock{held: make(chan struct{}, 1)}
		c.locks[key] = t
	}
	t.callers++
	c.mu.Unlock()
	leave := func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if t.callers--; t.callers == 0 {
			delete(c.locks, key)
		}
	}
	select {
	case t.held <- struct{}{}:
		return func() { <-t.held; leave() }, nil
	case <-ctx.Done():
		leave()
		return nil, ctx.Err()
	}
}

// load returns a value that never changes, and fetches it if it is not cached.
func (c *cache[V]) load(ctx context.Context, key string, fetch func() (value V, bytes int, err error)) (value V, err error) {
	unlock, err := c.lock(ctx, key)
	if err != nil {
		return value, err
	}
	defer unlock()
	value, found := c.get(key)
	if found {
		return value, nil
	}
	value, bytes, err := fetch()
	if err == nil {
		c.add(key, value, bytes)
	}
	return value, err
}

// sizeOf estimates the memory of a value made of structs, slices and strings.
func sizeOf(value any) int {
	v := reflect.ValueOf(value)
	return int(v.Type().Size()) + referenced(v)
}

func referenced(v reflect.Value) (bytes int) {
	switch v.Kind() {
	case reflect.String:
		return v.Len()
	case reflect.Slice:
		bytes = v.Cap() * int(v.Type().Elem().Size())
		for i := range v.Len() {
			bytes += referenced(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			bytes += referenced(v.Field(i))
		}
	}
	return bytes
}
