package proctree

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
)

// execPatience is how long Environ waits for an exec, which a busy machine or a slow disk holds up.
const execPatience = time.Second

// Environ returns the environment that a process started with, if it can be read.
// The kernel shows none in the middle of an exec, so Environ waits for that to finish.
func Environ(pid int) []string {
	for deadline := time.Now().Add(execPatience); ; time.Sleep(time.Millisecond) {
		block, err := readEnviron(pid)
		if err != nil || len(block) > 0 || lacksEnviron(pid) || time.Now().After(deadline) {
			return strings.Split(string(block), "\x00")
		}
	}
}

// readEnviron takes the block in one read, since an exec between two would cut it short.
func readEnviron(pid int) ([]byte, error) {
	file, err := os.Open(fmt.Sprintf("/proc/%d/environ", pid))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for size := 8 << 10; ; size *= 4 {
		block := make([]byte, size)
		if n, err := file.ReadAt(block, 0); errors.Is(err, io.EOF) {
			return block[:n], nil
		} else if err != nil {
			return nil, err
		}
	}
}

// lacksEnviron reports whether a process is gone, belongs to the kernel, or was
// started with an empty environment. Exec records where the code ends last of all.
func lacksEnviron(pid int) bool {
	fields, err := statFields(pid)
	return err != nil || fields[statMemory] == "0" ||
		fields[statCodeEnd] != "0" && fields[statEnvironStart] == fields[statEnvironEnd]
}
