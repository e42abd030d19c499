package registry

import "sync"

// memo computes each key's value once, however many goroutines ask.
type memo[K comparable, V any] struct {
	calls sync.Map // *call[V] by K
}

// call is waited for on a channel, not with sync.Once: a goroutine that waits
// for a lock stops the virtual clock of testing/synctest.
type call[V any] struct {
	done  chan struct{}
	value V
	err   error
}

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	stored, started := m.calls.LoadOrStore(key, &call[V]{done: make(chan struct{})})
	c := stored.(*call[V])
	if !started {
		c.value, c.err = compute()
		close(c.done)
	}
	<-c.done
	return c.value, c.err
}

// must is like get, for values that cannot fail.
func (m *memo[K, V]) must(key K, compute func() V) V {
	value, _ := m.get(key, func() (V, error) { return compute(), nil })
	return value
}
