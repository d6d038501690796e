package acp

import (
	"bufio"
	"crypto/rand"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"strings"
)

const (
	// maxQwenLine bounds an event. The rest of a longer one is skipped.
	maxQwenLine = 16 << 20
	// freeEvery is how much of the events is read before its room on the disk is given back.
	freeEvery = 1 << 20
)

// qwenFiles are those of Qwen Code's dual output. They are plain files, since Qwen Code takes commands from nothing
// else, and stops writing for good to a pipe that is full for a moment.
type qwenFiles struct {
	// name is in both files' names, so that a rule can deny the calls that mention it.
	name             string
	events, commands *os.File
	reader           *bufio.Reader
	// partial is the start of a line whose end has not been written.
	partial []byte
	// read, freed and written count bytes.
	read, freed, written int64
}

func makeQwenFiles(dir string) (*qwenFiles, error) {
	name := "rcd" + rand.Text()
	create := func(suffix string) (*os.File, error) {
		return os.OpenFile(filepath.Join(dir, name+suffix), os.O_RDWR|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	}
	events, eventsErr := create(".events")
	commands, commandsErr := create(".commands")
	files := &qwenFiles{name: name, events: events, commands: commands, reader: bufio.NewReader(events)}
	if err := errors.Join(eventsErr, commandsErr); err != nil {
		files.close()
		return nil, err
	}
	return files, nil
}

// flags name the files to Qwen Code, and keep its tools away from them.
func (f *qwenFiles) flags() []string {
	both := unsafeInRule().ReplaceAllString(filepath.Join(filepath.Dir(f.events.Name()), f.name), "*") + ".*"
	rules := []string{"Read(/" + both + ")", "Edit(/" + both + ")", "Bash(*" + f.name + "*)"}
	return []string{
		"--exclude-tools=" + strings.Join(rules, ","),
		"--json-file=" + f.events.Name(), "--input-file=" + f.commands.Name(),
	}
}

// newLines yields the events that have been written since the last call.
func (f *qwenFiles) newLines() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		defer f.free()
		for {
			piece, err := f.reader.ReadSlice('\n')
			f.read += int64(len(piece))
			f.partial = append(f.partial, piece[:min(len(piece), maxQwenLine-len(f.partial))]...)
			if errors.Is(err, bufio.ErrBufferFull) {
				continue
			}
			if err != nil {
				return
			}
			line := f.partial
			f.partial = nil
			if !yield(line) {
				return
			}
		}
	}
}

func (f *qwenFiles) free() {
	if f.read-f.freed >= freeEvery {
		f.freed = f.read
		freeStart(f.events.Name(), f.freed)
	}
}

func (f *qwenFiles) send(command string) error {
	n, err := f.commands.WriteString(command + "\n")
	f.written += int64(n)
	return err
}

// undoStrangersInput reports whether anything but rcd has changed the length of the commands. It then empties them,
// mostly before Qwen Code has looked.
func (f *qwenFiles) undoStrangersInput() bool {
	info, err := os.Stat(f.commands.Name())
	if err != nil || info.Size() == f.written {
		return false
	}
	f.written = 0
	_ = os.Truncate(f.commands.Name(), 0) // the run is ended in any case
	return true
}

func (f *qwenFiles) close() {
	_ = f.events.Close()
	_ = f.commands.Close()
}
