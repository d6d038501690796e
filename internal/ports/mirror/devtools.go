package mirror

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
)

const (
	// maxAnswer bounds what the browser may send at once. A picture is the largest that is wanted.
	maxAnswer = 32 << 20
	// maxEvent has room for a page's own address, of up to 2 MiB. The data: address of a request can have any length.
	maxEvent = 4 << 20
)

var (
	errBrowserGone = errors.New("the browser has ended")
	errLongEvent   = errors.New("an event is too long")
)

// params is the arguments of a call.
type params = map[string]any

// A devtools speaks the DevTools protocol on a browser's debugging pipe, where a NUL ends each message.
type devtools struct {
	to      io.Writer
	writing sync.Mutex
	// gone is closed when the browser says no more.
	gone chan struct{}

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan message
}

// A message is an answer if it has an ID, and otherwise an event.
type message struct {
	ID     int
	Result json.RawMessage
	Error  *struct{ Message string }
	Method string
	Params json.RawMessage
}

func newDevtools(to io.Writer) *devtools {
	return &devtools{to: to, gone: make(chan struct{}), waiting: map[int]chan message{}}
}

// listen hands out answers and events until the pipe ends. onEvent must not wait for a call. onSkip is called in its
// place for an event that is too long.
func (d *devtools) listen(from io.Reader, onEvent func(message), onSkip func()) {
	defer close(d.gone)
	for messages := bufio.NewReaderSize(from, 64<<10); ; {
		text, err := readMessage(messages)
		if errors.Is(err, errLongEvent) {
			onSkip()
			continue
		}
		var m message
		if err != nil || json.Unmarshal(text, &m) != nil {
			return
		}
		if m.ID == 0 {
			onEvent(m)
		} else if answer := d.forget(m.ID); answer != nil {
			answer <- m
		}
	}
}

// readMessage returns the next message, without its NUL. After errLongEvent, the one that follows can be read.
func readMessage(from *bufio.Reader) (text []byte, _ error) {
	for skipping := false; ; {
		part, err := from.ReadSlice(0)
		if !skipping {
			text = append(text, part...)
			skipping = len(text) > maxEvent && bytes.HasPrefix(text, []byte(`{"method"`))
		}
		switch {
		case len(text) > maxAnswer:
			return nil, bufio.ErrTooLong
		case errors.Is(err, bufio.ErrBufferFull):
		case err != nil:
			return nil, err
		case skipping:
			return nil, errLongEvent
		default:
			return text[:len(text)-1], nil
		}
	}
}

func (d *devtools) forget(id int) chan<- message {
	d.mu.Lock()
	defer d.mu.Unlock()
	answer := d.waiting[id]
	delete(d.waiting, id)
	return answer
}

// call runs a method in a tab's session, or in the browser itself if that is empty. result may be nil.
func (d *devtools) call(ctx context.Context, session, method string, args params, result any) error {
	answer := make(chan message, 1)
	d.mu.Lock()
	d.lastID++
	id := d.lastID
	d.waiting[id] = answer
	d.mu.Unlock()
	defer d.forget(id)

	request, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  params `json:"params,omitempty"`
	}{id, session, method, args})
	if err != nil {
		return err
	}
	d.writing.Lock()
	_, err = d.to.Write(append(request, 0))
	d.writing.Unlock()
	if err != nil {
		return errBrowserGone
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-d.gone:
		return errBrowserGone
	case m := <-answer:
		if m.Error != nil {
			return fmt.Errorf("%s: %s", method, m.Error.Message)
		}
		if result == nil {
			return nil
		}
		return json.Unmarshal(m.Result, result)
	}
}
