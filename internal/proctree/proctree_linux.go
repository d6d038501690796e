package proctree

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// KeepsOrphans says whether AdoptOrphans works on this system.
const KeepsOrphans = true

// AdoptOrphans makes this process the parent of any descendant whose own parent ends.
func AdoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// Self returns a path that executes this very build, even after an upgrade has replaced the file.
func Self() (string, error) { return "/proc/self/exe", nil }

// SetName sets what ps and top call this process.
func SetName(name string) { _ = os.WriteFile("/proc/self/comm", []byte(name), 0) }

// BootID names this boot of the machine.
func BootID() (string, error) {
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id)), err
}

// Environ returns the environment that a process started with, if it can be read.
func Environ(pid int) []string {
	block, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	return strings.Split(string(block), "\x00")
}

func lookUp(pid int) (entry, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return entry{}, err
	}
	// The name, in brackets, may hold anything. These are the fields after it.
	const state, parent, threads, start = 0, 1, 17, 19
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) <= start {
		return entry{}, fmt.Errorf("process %d: short stat line", pid)
	}
	e := entry{Process: Process{PID: pid}}
	// A process whose first thread has ended looks like a zombie while the others run.
	e.zombie = fields[state] == "X" || fields[state] == "Z" && fields[threads] == "1"
	if e.parent, err = strconv.Atoi(fields[parent]); err == nil {
		e.Start, err = strconv.ParseUint(fields[start], 10, 64)
	}
	return e, err
}

func all() []entry {
	names, _ := os.ReadDir("/proc")
	var entries []entry
	for _, name := range names {
		if pid, err := strconv.Atoi(name.Name()); err == nil {
			if e, err := lookUp(pid); err == nil {
				entries = append(entries, e)
			}
		}
	}
	return entries
}
