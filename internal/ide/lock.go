package ide

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"rcd/internal/plain"
	"rcd/internal/protocol"
)

const (
	maxLockSize = 64 << 10
	// maxLocks is for each convention, and the newest are kept.
	maxLocks = 128
	maxName  = 60
)

// The extensions, by the convention of their lock files.
const (
	// Own is rcd's extension.
	Own    = "rcd"
	claude = "claude"
	qwen   = "qwen"
	gemini = "gemini"
)

// The transports.
const (
	overWebSocket = "websocket"
	overSSE       = "sse"
	overHTTP      = "http"
	overStdio     = "stdio"
)

// A lock is an editor's announcement of its MCP server.
type lock struct {
	path, extension, transport, name, token string
	port, pid                               int
	// folders are real paths on this system.
	folders  []string
	modified time.Time
	// windows marks an editor that runs on Windows, outside WSL.
	windows bool
	command []string
}

// key names the server, and outlasts a rewrite of its lock file.
func (l lock) key() string { return fmt.Sprint(l.extension, l.port, l.token, l.command) }

func (l lock) describe() protocol.EditorWindow {
	return protocol.EditorWindow{Name: l.name, Extension: l.extension, Transport: l.transport, Port: l.port, Folders: l.folders}
}

// A convention is where one extension keeps its lock files.
type convention struct{ extension, dir, pattern string }

func (h host) conventions() []convention {
	all := []convention{
		{Own, filepath.Join(h.home, ".rcd", "ide"), "*.lock"},
		{claude, filepath.Join(h.home, ".claude", "ide"), "*.lock"},
		{qwen, filepath.Join(cmp.Or(h.qwenHome, filepath.Join(h.home, ".qwen")), "ide"), "*.lock"},
		{qwen, h.temp, "qwen-code-ide-server-*.json"},
		{gemini, filepath.Join(h.temp, "gemini", "ide"), "gemini-ide-server-*.json"},
	}
	// Some of the Claude extensions ignore this variable, so it adds a folder.
	if h.claudeHome != "" && filepath.Join(h.claudeHome, "ide") != all[1].dir {
		all = append(all, convention{claude, filepath.Join(h.claudeHome, "ide"), "*.lock"})
	}
	for _, profile := range h.windowsProfiles {
		all = append(all, convention{claude, filepath.Join(profile, ".claude", "ide"), "*.lock"})
	}
	return all
}

// readLocks returns the usable locks, newest first, and why each other file was skipped.
func (h host) readLocks() (locks []lock, skipped map[string]error) {
	skipped = map[string]error{}
	for _, c := range h.conventions() {
		for i, path := range c.files() {
			if i == maxLocks {
				skipped[c.dir] = fmt.Errorf("it has over %d lock files", maxLocks)
				break
			}
			if l, err := h.readLock(c.extension, path); err == nil {
				locks = append(locks, l)
			} else if !errors.Is(err, os.ErrNotExist) {
				skipped[path] = err
			}
		}
	}
	slices.SortStableFunc(locks, func(a, b lock) int { return b.modified.Compare(a.modified) })
	return locks, skipped
}

// files lists the convention's files, newest first.
func (c convention) files() (paths []string) {
	entries, _ := os.ReadDir(c.dir) // most of these folders do not exist
	modified := map[string]time.Time{}
	for _, entry := range entries {
		if matches, _ := filepath.Match(c.pattern, entry.Name()); !matches {
			continue
		}
		if info, err := entry.Info(); err == nil {
			path := filepath.Join(c.dir, entry.Name())
			paths, modified[path] = append(paths, path), info.ModTime()
		}
	}
	slices.SortStableFunc(paths, func(a, b string) int { return modified[b].Compare(modified[a]) })
	return paths
}

type lockFile struct {
	PID, PPID, Port               int
	IDEName, Transport, AuthToken string
	IDEInfo                       struct{ DisplayName string }
	WorkspaceFolders              []string
	WorkspacePath                 string
	RunningInWindows              bool
}

func (h host) readLock(extension, path string) (l lock, _ error) {
	var f lockFile
	modified, err := h.readOwnJSON(path, &f)
	if err != nil {
		return l, err
	}
	// The name ends in the port, which Gemini puts after the process id.
	words := strings.Split(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), "-")
	if f.Port == 0 {
		f.Port, _ = strconv.Atoi(words[len(words)-1])
	}
	if extension == gemini {
		f.PID, _ = strconv.Atoi(words[len(words)-2])
	}
	if f.Port < 1 || f.Port > 65535 {
		return l, errors.New("it names no port")
	}
	l = lock{
		path: path, extension: extension, transport: overHTTP, token: f.AuthToken, port: f.Port, pid: cmp.Or(f.PPID, f.PID),
		name:     plain.Short(cmp.Or(f.IDEInfo.DisplayName, f.IDEName, "An editor"), maxName),
		modified: modified, windows: f.RunningInWindows && h.distro != "",
	}
	if extension == claude {
		if l.transport = overSSE; f.Transport == "ws" {
			l.transport = overWebSocket
		}
	}
	if f.WorkspaceFolders == nil && json.Unmarshal([]byte(f.WorkspacePath), &f.WorkspaceFolders) != nil {
		f.WorkspaceFolders = filepath.SplitList(f.WorkspacePath)
	}
	for _, folder := range f.WorkspaceFolders {
		if folder = h.fromEditor(folder); filepath.IsAbs(folder) {
			l.folders = append(l.folders, realPath(folder))
		}
	}
	return l, nil
}

// readOwnJSON reads a file that only this user can have written. Some extensions let others read theirs.
func (h host) readOwnJSON(path string, into any) (modified time.Time, _ error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return modified, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return modified, err
	}
	onWindows := slices.ContainsFunc(h.windowsProfiles, func(profile string) bool { return within(path, profile) }) // where modes mean nothing
	switch stat, _ := info.Sys().(*syscall.Stat_t); {
	case !info.Mode().IsRegular() || info.Size() > maxLockSize:
		return modified, errors.New("it is no lock file")
	case stat == nil || int(stat.Uid) != h.uid:
		return modified, errors.New("it belongs to another user")
	case info.Mode().Perm()&0o002 != 0 && !onWindows:
		return modified, errors.New("any user can write it")
	}
	if json.NewDecoder(plain.Reader(io.LimitReader(file, maxLockSize))).Decode(into) != nil {
		return modified, errors.New("it is half written, or no lock file")
	}
	return info.ModTime(), nil
}

// terminalLocks stands in for the lock file of a companion that only the terminal knows of.
func terminalLocks(t protocol.EditorTerminal, announced []lock) (locks []lock) {
	name := cmp.Or(t.Editor, "An editor")
	if t.Port != 0 && !slices.ContainsFunc(announced, func(l lock) bool { return l.port == t.Port }) {
		locks = append(locks, lock{extension: gemini, transport: overHTTP, name: name, port: t.Port, token: t.Token})
	}
	if len(t.Command) > 0 {
		locks = append(locks, lock{extension: gemini, transport: overStdio, name: name, command: t.Command})
	}
	return locks
}
