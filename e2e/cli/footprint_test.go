package cli

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"rcd/e2e/harness"
)

// initialised returns the bytes that each package allocated before rcd got to its work.
func initialised(m *harness.Machine, args ...string) map[string]int {
	cmd := m.Command(args...)
	cmd.Env = append(cmd.Env, "GODEBUG=inittrace=1")
	allocated := map[string]int{}
	for line := range strings.Lines(m.Finish(cmd).Stderr) {
		// init PACKAGE @1.2 ms, 0.1 ms clock, 256 bytes, 2 allocs
		if fields := strings.Fields(line); fields[0] == "init" {
			allocated[fields[1]], _ = strconv.Atoi(fields[7])
		}
	}
	return allocated
}

func TestHoldersAndKeepersStartBeforeTheLibraries(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	if _, listed := initialised(m, "version")["net"]; !listed {
		t.Fatal("the trace does not show package net even for a command")
	}
	for _, part := range []string{"holder", "keeper"} {
		if _, listed := initialised(m, part, "argument")["net"]; listed {
			t.Errorf("a %s waits for package net, and so for nearly every library: see cmd/rcd/early", part)
		}
	}
}

func TestOwnPackagesAllocateLittleAtTheStart(t *testing.T) {
	t.Parallel()
	const most = 32 << 10
	for name, bytes := range initialised(harness.New(t), "version") {
		if strings.HasPrefix(name, "rcd/") && bytes > most {
			t.Errorf("%s allocates %d bytes in every process: use pattern.Lazy or sync.OnceValue", name, bytes)
		}
	}
}

// Once anything can call a method by its name, the linker keeps every exported method of every library.
func TestTheLinkerDropsUnusedMethods(t *testing.T) {
	t.Parallel()
	program, err := os.ReadFile(filepath.Join(harness.New(t).Bin, "rcd"))
	harness.Check(t, err)
	names := string(program)
	harness.Contains(t, names, "reflect.Value.Field")
	if strings.Contains(names, "reflect.Value.MethodByName") {
		t.Error("rcd can call methods by name, as text/template does; go build -ldflags=-dumpdep shows through what")
	}
}

func TestTheVersionFlagNeedsNoHome(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	want := m.Run("version")
	for _, flag := range []string{"--version", "-v"} {
		cmd := m.Command(flag)
		cmd.Env = []string{}
		if got := m.Finish(cmd); got.Code != 0 || strings.TrimSpace(got.Stdout) != strings.TrimSpace(want) {
			t.Errorf("%s gave %+v, not %q", flag, got, want)
		}
	}
}
