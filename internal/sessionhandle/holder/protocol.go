// Package holder is the process that stands between the daemon and one agent,
// so that the agent outlives the daemon. It owns the agent's pipes, never
// parses what flows through them, and ends the whole tree.
//
// A holder keeps its files in one folder. It gets its Spec on standard input,
// and the folder's lock and listening socket as descriptors 3 and 4, so it is
// locked and reachable from the moment that it is forked. On the socket it takes
// Requests and sends a Status after each change, all as lines of JSON.
package holder

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"rcd/internal/proctree"
	"rcd/internal/state/statefile"
)

// Command is the hidden subcommand of rcd that runs a holder.
const Command = "holder"

// Version covers the messages, the files and SegmentSize. A daemon adopts any
// holder up to its own version, so fields are only ever added.
const Version = 1

// The files in a holder's folder.
const (
	LockFile   = "lock"
	SocketFile = "sock"
	CardFile   = "holder.json"
	ExitFile   = "exit.json"
)

// SegmentSize is the size of each spool file but the last.
const SegmentSize = 256 << 10

// Segment names the spool file that holds the byte at offset.
func Segment(dir string, offset int64) string {
	return filepath.Join(dir, fmt.Sprintf("spool.%d", offset/SegmentSize))
}

// A Spec tells a new holder what to run. The agent gets the holder's environment.
type Spec struct {
	// Dir is the holder's folder, and WorkDir the agent's.
	Dir     string   `json:"dir"`
	WorkDir string   `json:"work_dir"`
	Command []string `json:"command"`
	// Marker is an environment entry unique to this run, by which its processes can be found.
	Marker string        `json:"marker"`
	Boot   string        `json:"boot"`
	Grace  time.Duration `json:"grace"`
	// TTL is how much awake time the holder waits for a daemon.
	TTL time.Duration `json:"ttl"`
	// KeepsPort says that descriptor 5 is the listening socket of the run's MCP server. The holder keeps it open across
	// restarts of the daemon, and hands it over on OpPort.
	KeepsPort bool `json:"keeps_port,omitempty"`
}

// A Card identifies a run's processes, for whoever finds its holder dead.
type Card struct {
	Version int              `json:"version"`
	Boot    string           `json:"boot"`
	Marker  string           `json:"marker"`
	Holder  proctree.Process `json:"holder"`
	Agent   proctree.Process `json:"agent"`
}

// An Op is what a Request asks for.
type Op string

// The ops.
const (
	OpInput   Op = "input"   // write Data to the agent if N is the next number
	OpRelease Op = "release" // the spool before Offset is committed
	OpTTL     Op = "ttl"
	OpStop    Op = "stop" // write Data, close stdin, SIGTERM, grace, SIGKILL
	OpKill    Op = "kill"
	OpStderr  Op = "stderr" // send a Status with the stderr ring
	OpPort    Op = "port"   // send an empty line that carries the kept descriptor
)

// A Request is one line to a holder.
type Request struct {
	Op     Op            `json:"op"`
	N      uint64        `json:"n,omitempty"`
	Data   []byte        `json:"data,omitempty"`
	Offset int64         `json:"offset,omitempty"`
	TTL    time.Duration `json:"ttl,omitempty"`
}

// A Status is one line from a holder. The last is also left in ExitFile.
type Status struct {
	Version int `json:"version"`
	PID     int `json:"pid"`
	// Delivered numbers the last input that was written to the agent whole.
	Delivered uint64 `json:"delivered"`
	// Written is the length of the spool, released bytes included.
	Written int64 `json:"written"`
	// Stalled says why output cannot be spooled at present.
	Stalled string `json:"stalled,omitempty"`
	// Stderr is set after OpStderr and with Exit.
	Stderr *[]string `json:"stderr,omitempty"`
	// StderrDropped counts the lines that have left the ring. A change of it alone wakes no daemon.
	StderrDropped uint64 `json:"stderr_dropped,omitempty"`
	// Exit is set once the whole tree has ended.
	Exit *Exit `json:"exit,omitempty"`
}

// A Cause is why a run ended.
type Cause string

// The causes.
const (
	Exited    Cause = "exited"    // the agent ended by itself
	Asked     Cause = "asked"     // OpStop, OpKill, or a signal to the holder
	Abandoned Cause = "abandoned" // no daemon came within the TTL
	Unstarted Cause = "unstarted" // the agent could not be executed
	Vanished  Cause = "vanished"  // the holder itself died, so only a daemon reports this
)

// An Exit is how a run ended.
type Exit struct {
	Cause Cause `json:"cause"`
	// Detail is the agent's exit status or signal, or why it did not start.
	Detail string `json:"detail,omitempty"`
	// Clean is set for exit status zero.
	Clean bool `json:"clean,omitempty"`
	// Killed counts the processes that needed SIGKILL, and Survivors those that outlasted it.
	Killed    int `json:"killed,omitempty"`
	Survivors int `json:"survivors,omitempty"`
	// Lost counts bytes of last output for which the disk had no room.
	Lost int64 `json:"lost,omitempty"`
}

// ReadCard reads the card in a holder's folder.
func ReadCard(dir string) (card Card, err error) {
	err = statefile.ReadJSON(filepath.Join(dir, CardFile), Version, &card)
	return card, err
}

// Holds reports whether a process descends from a holder whose folder is in
// runs, or bears the marker of one. It fails if the ancestry cannot be read.
func Holds(runs string, pid int) (bool, error) {
	ancestry, err := proctree.Ancestry(pid)
	if err != nil {
		return true, err
	}
	boot, err := proctree.BootID()
	if err != nil {
		return true, err
	}
	folders, err := os.ReadDir(runs)
	if err != nil && !os.IsNotExist(err) {
		return true, err
	}
	environ := proctree.Environ(pid)
	for _, folder := range folders {
		// A holder writes its card before it starts its agent.
		card, err := ReadCard(filepath.Join(runs, folder.Name()))
		if err != nil || card.Boot != boot {
			continue
		}
		if slices.Contains(ancestry, card.Holder) || slices.Contains(environ, card.Marker) {
			return true, nil
		}
	}
	return false, nil
}
