//go:build !linux

package acp

import "os"

// A commandFile is where Qwen Code reads prompts and verdicts. Only Linux can seal one against its commands.
type commandFile struct {
	path    string
	file    *os.File
	written int64
}

func makeCommandFile(path string) (*commandFile, error) {
	file, err := createNew(path)
	return &commandFile{path: path, file: file}, err
}

func (f *commandFile) send(line string) error {
	n, err := f.file.WriteString(line)
	f.written += int64(n)
	return err
}

// undoStrangers reports whether anything but rcd has changed the length. It then empties the file, mostly before
// Qwen Code has looked.
func (f *commandFile) undoStrangers() bool {
	info, err := os.Stat(f.path)
	if err != nil || info.Size() == f.written {
		return false
	}
	f.written = 0
	_ = os.Truncate(f.path, 0) // the run is ended in any case
	return true
}

func (f *commandFile) close() { _ = f.file.Close() }
