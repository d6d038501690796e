// Package cell starts and reaches the sandbox of a confined session. All of the session's processes share that one
// cell, and with it their files, their /tmp and their loopback.
//
//	holder ── rcd enter ┄┄┄┄┄┄┄┄┄┄┄┄┄┄┄┄┄┄┄┄┄┄┄┄┐ descriptors, signals and the exit status
//	daemon ── warden ── bubblewrap ──║ init ── keeper ── agent
//
// The warden stays outside and outlives the daemon. It carries the cell's connections, keeps its login in step, and
// ends it when nothing runs there. A process that is to be confined is replaced by rcd enter, which has the init start
// the real one.
//
// Only rcd's own git touches the worktree from outside. Package fence keeps that to the worktree and the repository,
// and lets it write only one of the two at a time, so a symlink that is made at the last moment leads it nowhere.
package cell

import (
	"rcd/internal/cell/gateway"
	"rcd/internal/cell/layer"
)

// The hidden subcommands of rcd.
const (
	WardenCommand = "cell-warden"
	InitCommand   = "cell-init"
	EnterCommand  = "cell-enter"
)

// GatewayPort is where a cell's processes find its proxy, on their own loopback. No usual server takes it.
const GatewayPort = 19080

// A Spec is all that a cell is made from.
type Spec struct {
	Layer layer.Layer
	// Worktree is where the session's files are now: in the trash, or out of it.
	Worktree string
	// Bubblewrap, Self and Home are the paths of bwrap, of rcd and of the user's home folder.
	Bubblewrap, Self, Home string
	Mounts                 []Mount
	// Files are written into the cell's root before it starts.
	Files []File
	// Logins are the paths of the files whose tokens are kept in step with their copies in the cell.
	Logins []string
	// Hosts need no verdict.
	Hosts []gateway.Rule
	// Served lists the ports at which the host's loopback leads to the cell's.
	Served []int
	Limits Limits
}

// A Mount shows a path of the host at the same path in the cell.
type Mount struct {
	Kind MountKind
	Path string
	// Target is what a Link leads to.
	Target string `json:",omitempty"`
}

// A MountKind is a way to show a path.
type MountKind string

const (
	// ReadOnly shows a file or a folder as it is at each moment. A socket in it can be reached.
	ReadOnly MountKind = "read-only"
	// Overlay shows a folder, and keeps what is written there in the layer. A socket in it cannot be reached.
	Overlay MountKind = "overlay"
	// Link makes a symlink.
	Link MountKind = "link"
)

// A File is the cell's own copy of one of the host's.
type File struct {
	Path    string
	Content []byte
	// Program makes it executable.
	Program bool `json:",omitempty"`
}

// Limits bound all of a cell's processes together. Memory and Disk are in bytes.
type Limits struct {
	Processes    int
	Memory, Disk int64
}
