package sockets

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"time"
)

// Pace is how often Listening can be called without a noticeable load.
const Pace = time.Second

// Listening returns the listening sockets of every user.
func Listening(context.Context) ([]Socket, error) { return readTables("/proc/net") }

// ListeningBeside is Listening for the network that a process is in.
func ListeningBeside(pid int) ([]Socket, error) { return readTables(fmt.Sprintf("/proc/%d/net", pid)) }

func readTables(folder string) ([]Socket, error) {
	four, err := readTable(folder + "/tcp")
	if err != nil {
		return nil, err
	}
	six, err := readTable(folder + "/tcp6")
	if err != nil && !errors.Is(err, os.ErrNotExist) { // a kernel may lack IPv6
		return nil, err
	}
	return append(four, six...), nil
}

func readTable(path string) (found []Socket, _ error) {
	const local, state, inode, listening = 1, 3, 9, "0A"
	table, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer table.Close()
	rows := bufio.NewScanner(table)
	rows.Scan() // the headings
	for rows.Scan() {
		fields := strings.Fields(rows.Text())
		// The kernel lists the listening sockets first. The connections behind them may be many thousands.
		if len(fields) <= inode || fields[state] != listening {
			break
		}
		addr, err := parseAddress(fields[local])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		found = append(found, Socket{ID: "socket:[" + fields[inode] + "]", Addr: addr})
	}
	return found, rows.Err()
}

// parseAddress reads the like of 0100007F:1F90, where each 32 bits of the address are in the machine's byte order.
func parseAddress(text string) (netip.AddrPort, error) {
	hexAddr, hexPort, _ := strings.Cut(text, ":")
	raw, addrErr := hex.DecodeString(hexAddr)
	port, portErr := strconv.ParseUint(hexPort, 16, 16)
	for word := raw; len(word) >= 4; word = word[4:] {
		binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
	}
	addr, ok := netip.AddrFromSlice(raw)
	if !ok || addrErr != nil || portErr != nil {
		return netip.AddrPort{}, fmt.Errorf("%q is not an address", text)
	}
	return netip.AddrPortFrom(addr.Unmap(), uint16(port)), nil
}

// Holders returns, by a socket's ID, the processes that hold it. It reads every descriptor that this user may, so it
// is far slower than Listening.
func Holders(wanted []Socket) map[string][]Holder {
	holders := map[string][]Holder{}
	for _, socket := range wanted {
		holders[socket.ID] = nil
	}
	for _, name := range namesIn("/proc") {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		for _, descriptor := range namesIn("/proc/" + name + "/fd") {
			holder := Holder{pid, descriptor}
			id := holder.target()
			if others, isWanted := holders[id]; isWanted {
				holders[id] = append(others, holder)
			}
		}
	}
	return holders
}

// HeldBy reports whether one of the socket's holders still is one.
func (s Socket) HeldBy(holder Holder) bool { return holder.target() == s.ID }

func (h Holder) target() string {
	target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%s", h.PID, h.descriptor))
	return target
}

// namesIn lists a folder, or nothing if its process has gone or is another user's.
func namesIn(path string) []string {
	folder, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(-1)
	return names
}
