package checks

import (
	"context"
	"sync"
)

// queues lets one holder at a time have each key, in the order in which they asked. The zero value is ready.
type queues struct {
	mu    sync.Mutex
	byKey map[string]*queue
}

type queue struct {
	head chan struct{}
	// members counts the holder and those who wait.
	members int
}

// enter waits for key. If it has to wait, it first calls waiting.
func (qs *queues) enter(ctx context.Context, key string, waiting func()) (leave func(), _ error) {
	q, ahead := qs.join(key)
	if ahead > 0 {
		waiting()
	}
	select {
	case q.head <- struct{}{}:
		return func() {
			<-q.head
			qs.quit(key)
		}, nil
	case <-ctx.Done():
		qs.quit(key)
		return nil, context.Cause(ctx)
	}
}

func (qs *queues) join(key string) (_ *queue, ahead int) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if qs.byKey == nil {
		qs.byKey = map[string]*queue{}
	}
	if qs.byKey[key] == nil {
		qs.byKey[key] = &queue{head: make(chan struct{}, 1)}
	}
	q := qs.byKey[key]
	q.members++
	return q, q.members - 1
}

func (qs *queues) quit(key string) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	qs.byKey[key].members--
	if qs.byKey[key].members == 0 {
		delete(qs.byKey, key)
	}
}
