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
	// name is in the files' names, so that a rule can deny the calls that mention it.
	name     string
	events   *growingFile
	commands *commandFile
	// freed counts bytes of the events.
	freed int64
}

func makeQwenFiles(dir string) (*qwenFiles, error) {
	name := "rcd" + rand.Text()
	events, err := createNew(filepath.Join(dir, name+".events"))
	if err != nil {
		return nil, err
	}
	commands, err := makeCommandFile(filepath.Join(dir, name+".commands"))
	if err != nil {
		return nil, errors.Join(err, events.Close())
	}
	return &qwenFiles{name: name, events: follow(events), commands: commands}, nil
}

func createNew(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
}

// flags name the files to Qwen Code, and keep its tools away from them.
func (f *qwenFiles) flags() []string {
	both := unsafeInRule().ReplaceAllString(filepath.Join(filepath.Dir(f.events.Name()), f.name), "*") + ".*"
	rules := []string{"Read(/" + both + ")", "Edit(/" + both + ")", "Bash(*" + f.name + "*)"}
	return []string{
		"--exclude-tools=" + strings.Join(rules, ","),
		"--json-file=" + f.events.Name(), "--input-file=" + f.commands.path,
	}
}

// newLines yields the events that have been written since the last call.
func (f *qwenFiles) newLines() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		f.events.newLines()(yield)
		if f.events.read-f.freed >= freeEvery {
			f.freed = f.events.read
			freeStart(f.events.Name(), f.freed)
		}
	}
}

func (f *qwenFiles) close() {
	_ = f.events.Close()
	f.commands.close()
}

// A growingFile is one that Qwen Code adds lines to.
type growingFile struct {
	*os.File
	reader *bufio.Reader
	// partial is the start of a line whose end has not been written.
	partial []byte
	// read counts bytes.
	read int64
}

func follow(file *os.File) *growingFile {
	return &growingFile{File: file, reader: bufio.NewReader(file)}
}

// newLines yields the lines that have been completed since the last call.
func (f *growingFile) newLines() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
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
