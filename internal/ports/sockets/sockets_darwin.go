package sockets

import (
	"context"
	"slices"
	"time"

	"rcd/internal/ports/sockets/lsof"
)

// Pace is how often Listening can be called without a noticeable load.
const Pace = 4 * time.Second

// Listening returns this user's listening sockets. The system's own calls for that would take cgo.
func Listening(ctx context.Context) ([]Socket, error) {
	files, err := lsof.Listening(ctx, "/usr/sbin/lsof")
	var found []Socket
	for _, file := range files {
		// The kernel's name is an address in its memory, which a later socket may get.
		id := file.Device + " " + file.Addr.String()
		i := slices.IndexFunc(found, func(s Socket) bool { return s.ID == id })
		if i < 0 {
			i = len(found)
			found = append(found, Socket{ID: id, Addr: file.Addr})
		}
		found[i].ListedHolders = append(found[i].ListedHolders, Holder{file.PID, file.Descriptor})
	}
	return found, err
}

// Holders returns, by a socket's ID, the processes that hold it.
func Holders(wanted []Socket) map[string][]Holder {
	holders := map[string][]Holder{}
	for _, socket := range wanted {
		holders[socket.ID] = socket.ListedHolders
	}
	return holders
}

// HeldBy reports whether one of the socket's holders still is one.
func (s Socket) HeldBy(holder Holder) bool { return slices.Contains(s.ListedHolders, holder) }

// ListeningBeside finds nothing, since only Linux has sandboxes with networks of their own.
func ListeningBeside(int) ([]Socket, error) { return nil, nil }
