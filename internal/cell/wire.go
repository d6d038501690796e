package cell

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"

	"rcd/internal/proctree"
)

// Version is that of the messages below. A cell may have been started by an earlier build than the one that calls it.
const Version = 1

const (
	maxMessage = 4 << 20
	maxFiles   = 8
	// MaxAsks bounds the hosts that wait for a verdict. A connection to one more is refused.
	MaxAsks = 16
	// MaxLogin bounds a login's file that is kept in step.
	MaxLogin = 1 << 20
)

// An Op is what a Request asks of the warden, or the warden of the init.
type Op string

const (
	// OpCheck runs the probe. With Reserve, the cell then waits for one OpEnter.
	OpCheck Op = "check"
	// OpEnter starts a Program, and keeps the cell for as long as the connection lasts. It comes with the program's
	// three standard descriptors, and the report and tether pipes of its keeper.
	OpEnter Op = "enter"
	// OpSocket returns a TCP socket in the cell's network.
	OpSocket Op = "socket"
	// OpWatch turns the connection into Events from the warden and Verdicts from the daemon.
	OpWatch Op = "watch"
	// OpClose ends the cell. The connection closes when that is done.
	OpClose Op = "close"
)

// A Request is the first message on a connection to the warden, and each message from the warden to the init.
type Request struct {
	Version int
	Op      Op
	Reserve bool `json:",omitempty"`
	// Fingerprint, if it is not that of the cell's Spec, has a cell end that nothing uses.
	Fingerprint string   `json:",omitempty"`
	Program     *Program `json:",omitempty"`
	IPv6        bool     `json:",omitempty"`
	Probe       *Probe   `json:",omitempty"`
}

// A Program is one to start in the cell.
type Program struct {
	Argv, Env []string
	Dir       string
	Grouping  proctree.Grouping
	// ToolsPort is that of rcd's MCP server for this program, which the cell can reach while the program runs.
	ToolsPort int `json:",omitempty"`
}

// A Probe names a file and two sockets that must be out of the cell's reach.
type Probe struct{ File, TCP, Unix string }

// A Reply answers a Request.
type Reply struct {
	Error string `json:",omitempty"`
	// Ending says that the cell takes no more work. The next one can start once it has gone.
	Ending bool `json:",omitempty"`
	// Warden and Init are in the answer to OpWatch.
	Warden, Init proctree.Process `json:",omitzero"`
	// Read is what the probe found in its file.
	Read string `json:",omitempty"`
}

// An Event is something that the daemon should know of a cell.
type Event struct {
	Kind EventKind
	// Host goes with Asks, Blocked and Crowded, and Text with the others.
	Host, Text string `json:",omitempty"`
}

// An EventKind says what happened.
type EventKind string

const (
	// Asks means that a connection waits for a Verdict.
	Asks EventKind = "asks"
	// Blocked means that a connection was refused which no verdict can allow.
	Blocked EventKind = "blocked"
	// Crowded means that a connection was refused unasked, since MaxAsks hosts were waiting.
	Crowded EventKind = "crowded"
	// Limited means that a limit has ended a process, or the cell.
	Limited EventKind = "limited"
	// LoginKept means that a change to the agent's login was not written back.
	LoginKept EventKind = "login"
	// LoginTooLarge means that the user's own file of a login is over MaxLogin, and was not copied in.
	LoginTooLarge EventKind = "login_too_large"
)

// A Verdict answers the Asks for a host.
type Verdict struct {
	Host    string
	Allowed bool
	// Private lets the host have a private address.
	Private bool `json:",omitempty"`
}

// Send writes a message with descriptors: the length of its JSON in four bytes, which carry them, and then that JSON.
func Send(conn *net.UnixConn, message any, files ...*os.File) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	var rights []byte
	if len(files) > 0 {
		rights = syscall.UnixRights(descriptors(files)...)
	}
	length := binary.BigEndian.AppendUint32(nil, uint32(len(body)))
	if _, _, err := conn.WriteMsgUnix(length, rights, nil); err != nil {
		return err
	}
	_, err = conn.Write(body)
	return err
}

// descriptors avoids File.Fd, which would change whether a descriptor blocks.
func descriptors(files []*os.File) (fds []int) {
	for _, file := range files {
		if raw, err := file.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { fds = append(fds, int(fd)) })
		}
	}
	return fds
}

// Receive reads what Send wrote. The caller closes the files.
func Receive(conn *net.UnixConn, message any) ([]*os.File, error) {
	var length [4]byte
	rights := make([]byte, syscall.CmsgSpace(4*maxFiles))
	n, rightsLen, _, _, err := conn.ReadMsgUnix(length[:], rights)
	if err != nil {
		return nil, err
	}
	files := filesIn(rights[:rightsLen])
	_, err = io.ReadFull(conn, length[n:])
	if err == nil {
		err = decode(conn, binary.BigEndian.Uint32(length[:]), message)
	}
	if err != nil {
		CloseAll(files)
		return nil, err
	}
	return files, nil
}

func decode(from io.Reader, length uint32, message any) error {
	if length > maxMessage {
		return fmt.Errorf("a message has %d bytes, and the limit is %d", length, maxMessage)
	}
	body := make([]byte, length)
	if _, err := io.ReadFull(from, body); err != nil {
		return err
	}
	return json.Unmarshal(body, message)
}

func filesIn(rights []byte) (files []*os.File) {
	messages, _ := syscall.ParseSocketControlMessage(rights) // the kernel wrote them
	for _, message := range messages {
		fds, _ := syscall.ParseUnixRights(&message)
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "received"))
		}
	}
	return files
}

// CloseAll closes files that have been passed on, or are not wanted.
func CloseAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// Call sends a request and reads its reply, whose Error becomes the error.
func Call(conn *net.UnixConn, request Request, files ...*os.File) (reply Reply, _ []*os.File, _ error) {
	request.Version = Version
	if err := Send(conn, request, files...); err != nil {
		return reply, nil, err
	}
	received, err := Receive(conn, &reply)
	if err == nil && reply.Error != "" {
		CloseAll(received)
		return reply, nil, errors.New(reply.Error)
	}
	return reply, received, err
}
