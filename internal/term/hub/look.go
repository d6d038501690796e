package hub

import (
	"time"

	"rcd/internal/term/vt"
)

// Look shows read the screen and the time of the last key. The channel closes at the next output or key.
func (h *Hub) Look(read func(screen *vt.Terminal, lastKey time.Time)) <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	read(h.screen, h.lastKey)
	if h.news == nil {
		h.news = make(chan struct{})
	}
	return h.news
}

func (h *Hub) announceLocked() {
	if h.news != nil {
		close(h.news)
		h.news = nil
	}
}

// Keyboard runs use while the clients' keys are held back. press types.
func (h *Hub) Keyboard(use func(press func(keys string))) {
	h.keyboard.Lock()
	defer h.keyboard.Unlock()
	use(func(keys string) { h.keys <- []byte(keys) })
}
