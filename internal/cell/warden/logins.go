package warden

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"syscall"

	"rcd/internal/base/disk"
	"rcd/internal/base/pattern"
	"rcd/internal/cell"
	"rcd/internal/cell/layer"
	"rcd/internal/state/statefile"
)

var errTooLarge = errors.New("too large for a login")

// logins keeps an agent's login files and the cell's copies in step. A refresh token works once, so a side that missed
// a refresh would be logged out.
type logins struct {
	layer  layer.Layer
	paths  []string
	report func(cell.Event)

	mu sync.Mutex
	// tooLarge holds the host's files that have been reported as that.
	tooLarge []string
}

func (l *logins) reconcile() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.paths) == 0 {
		return
	}
	inside, err := os.OpenRoot(l.layer.Root())
	if err != nil {
		return
	}
	defer func() { _ = inside.Close() }()
	for _, path := range l.paths {
		_ = l.reconcileOne(inside, path) // the next round tries again
	}
}

func (l *logins) reconcileOne(inside *os.Root, path string) error {
	// The hash of what both sides last had is on disk, so that a refresh survives the death of this process.
	memo := l.layer.File(fmt.Sprintf("login-%.8x", sha256.Sum256([]byte(path))))
	agreed, _ := os.ReadFile(memo) // there is none at first
	name := strings.TrimPrefix(path, "/")
	hosts, err := readRegular(os.OpenFile, path)
	if errors.Is(err, errTooLarge) && !slices.Contains(l.tooLarge, path) {
		l.tooLarge = append(l.tooLarge, path)
		l.report(cell.Event{Kind: cell.LoginTooLarge, Text: path})
	}
	if errors.Is(err, fs.ErrNotExist) && agreed != nil { // the user has logged out
		return errors.Join(inside.RemoveAll(name), os.Remove(memo))
	} else if err != nil {
		return err
	}
	cells, err := readRegular(inside.OpenFile, name)
	if errors.Is(err, errTooLarge) {
		defer l.report(cell.Event{Kind: cell.LoginKept, Text: path}) // once it has been replaced
	}
	hostChanged := !bytes.Equal(hash(hosts), agreed)
	switch {
	case bytes.Equal(hosts, cells) && !hostChanged:
		return nil
	case hostChanged || cells == nil:
		err = copyIn(inside, name, hosts)
	case !json.Valid(cells): // it is being written
		return nil
	default:
		hosts, err = l.writeBack(inside, path, hosts, cells)
	}
	if err != nil {
		return err
	}
	return statefile.Write(memo, hash(hosts))
}

// writeBack gives the host the cell's tokens, and nothing else of its file. It returns what both then have.
func (l *logins) writeBack(inside *os.Root, path string, hosts, cells []byte) ([]byte, error) {
	merged, whole := takeTokens(hosts, cells)
	if !whole {
		l.report(cell.Event{Kind: cell.LoginKept, Text: path})
	}
	if !bytes.Equal(merged, hosts) {
		if err := statefile.Write(disk.RealPath(path), merged); err != nil {
			return nil, err
		}
	}
	return merged, copyIn(inside, strings.TrimPrefix(path, "/"), merged)
}

func hash(content []byte) []byte {
	sum := sha256.Sum256(content)
	return sum[:]
}

// readRegular returns no content for all but a file of a sane size.
func readRegular(open func(string, int, fs.FileMode) (*os.File, error), name string) ([]byte, error) {
	file, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	switch info, err := file.Stat(); {
	case err != nil || !info.Mode().IsRegular():
		return nil, fs.ErrInvalid
	case info.Size() > cell.MaxLogin:
		return nil, errTooLarge
	}
	return io.ReadAll(io.LimitReader(file, cell.MaxLogin))
}

func copyIn(inside *os.Root, name string, content []byte) error {
	draft := name + ".rcd"
	if err := errors.Join(inside.MkdirAll(filepath.Dir(name), 0o700), inside.RemoveAll(draft)); err != nil {
		return err
	}
	file, err := inside.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return inside.Rename(draft, name)
}

// tokenName matches the fields that a refresh changes.
var tokenName = pattern.Lazy(`(?i)^((access|refresh|id)(_?token)?|(\w*expir|last_?refresh)\w*)$`)

// takeTokens returns the host's login with the values of the tokens that it already has taken from the cell's.
// Anything else could be a setting, such as the address to send the tokens to. whole says that nothing else differed.
func takeTokens(hosts, cells []byte) (merged []byte, whole bool) {
	ours, theirs, before := decode(hosts), decode(cells), decode(hosts)
	mergeTokens(ours, theirs)
	whole = reflect.DeepEqual(ours, theirs)
	if reflect.DeepEqual(ours, before) {
		return hosts, whole
	}
	merged, _ = json.MarshalIndent(ours, "", "  ") // it was JSON
	return merged, whole
}

func decode(text []byte) (fields map[string]any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&fields) // what is no object has no tokens
	return fields
}

func mergeTokens(ours, theirs map[string]any) {
	for name, own := range ours {
		switch other := theirs[name].(type) {
		case map[string]any:
			if inner, isObject := own.(map[string]any); isObject {
				mergeTokens(inner, other)
			}
		case string, json.Number:
			if tokenName().MatchString(name) && reflect.TypeOf(own) == reflect.TypeOf(other) && other != "" {
				ours[name] = other
			}
		}
	}
}
