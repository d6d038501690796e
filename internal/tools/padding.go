package tools

import (
	"bytes"
	"maps"
	"net/http"
	"time"
)

// padEvery is well under the minute after which Gemini CLI gives up on a server that has sent nothing.
const padEvery = 15 * time.Second

// padded keeps a client waiting for a slow call, such as one that asks a person,
// by sending the blank lines that JSON allows before a value.
func padded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := &heldAnswer{header: http.Header{}, status: http.StatusOK}
		if begun := padDuring(w, func() { next.ServeHTTP(answer, r) }); !begun {
			maps.Copy(w.Header(), answer.header)
			w.WriteHeader(answer.status)
		}
		_, _ = answer.WriteTo(w)
	})
}

func padDuring(w http.ResponseWriter, work func()) (begun bool) {
	done, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for tick := time.Tick(padEvery); ; begun = true {
			select {
			case <-done:
				return
			case <-tick:
				w.Header().Set("Content-Type", "application/json")
				_, _ = w.Write([]byte("\n"))
				_ = http.NewResponseController(w).Flush()
			}
		}
	}()
	defer func() {
		close(done)
		<-stopped
	}()
	work()
	return
}

// A heldAnswer keeps a whole response.
type heldAnswer struct {
	bytes.Buffer
	header http.Header
	status int
}

func (a *heldAnswer) Header() http.Header    { return a.header }
func (a *heldAnswer) WriteHeader(status int) { a.status = status }
