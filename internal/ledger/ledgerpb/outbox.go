package ledgerpb

import (
	"sync"

	"google.golang.org/protobuf/proto"
)

// Outbox lets many goroutines queue for one stream without waiting for it. What queues
// while a message is being sent travels together in the next.
type Outbox[T proto.Message] struct {
	mu    sync.Mutex
	items []T
	ready chan struct{}
}

// NewOutbox returns an empty Outbox.
func NewOutbox[T proto.Message]() *Outbox[T] { return &Outbox[T]{ready: make(chan struct{}, 1)} }

// Put queues items, and wakes the sender even if there are none.
func (o *Outbox[T]) Put(items ...T) {
	o.mu.Lock()
	o.items = append(o.items, items...)
	o.mu.Unlock()
	select {
	case o.ready <- struct{}{}:
	default:
	}
}

// Ready yields when there may be something to Take.
func (o *Outbox[T]) Ready() <-chan struct{} { return o.ready }

// Take returns one message's worth of the queue.
func (o *Outbox[T]) Take() []T {
	o.mu.Lock()
	n := 0
	for size := 0; n < len(o.items) && size < MessageBudget; n++ {
		size += proto.Size(o.items[n])
	}
	taken, rest := o.items[:n:n], o.items[n:]
	o.items = rest
	if len(rest) == 0 {
		o.items = nil
	}
	o.mu.Unlock()
	if len(rest) > 0 {
		o.Put()
	}
	return taken
}

// Len is the length of the queue.
func (o *Outbox[T]) Len() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.items)
}
