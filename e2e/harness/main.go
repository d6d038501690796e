// Package harness runs the real rcd binary on a throwaway machine.
//
//	m := harness.New(t)
//	m.Start()
//	id := m.NewSession(harness.Fake, harness.Script(harness.Bash("touch made")))
//	m.Run("approve", m.AwaitApproval(id).ID)
//	m.AwaitTurns(id, 1)
//
// A prompt carries its own script, which the fake agent plays by itself and
// the scripted model plays to real Claude Code. Every wait fails the test after
// Patience. When a test ends its daemon is shut down, and a process left
// behind or a race report fails it.
package harness

import (
	"cmp"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"rcd/e2e/fakelsp"
)

// stageVar tells a re-executed test binary which part it plays.
const stageVar = "RCD_TEST_STAGE"

// Main is the whole of a TestMain. It builds rcd unless RCD_BIN names one, then
// runs the tests in namespaces of their own: loopback is the only network,
// mounts are private, and no process outlives the run.
func Main(m *testing.M) {
	if filepath.Base(os.Args[0]) == fakeProgram {
		os.Exit(runFake(os.Args[1:]))
	}
	if filepath.Base(os.Args[0]) == FakeServer {
		os.Exit(fakelsp.Main(os.Args[1:]))
	}
	switch os.Getenv(stageVar) {
	case "init":
		os.Exit(runInit())
	case "tests":
		os.Exit(m.Run())
	}
	err := build()
	if err == nil {
		var code int
		if code, err = runIsolated(); err == nil {
			os.Exit(code)
		}
		if !strict() {
			fmt.Fprintln(os.Stderr, "skipping the end-to-end tests:", err)
			os.Exit(0)
		}
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

func build() error {
	if os.Getenv("RCD_BIN") != "" {
		return nil
	}
	bin := filepath.Join(Root(), ".cache", "e2e", "rcd")
	args := []string{"build", "-buildvcs=false", "-o", bin}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	cmd := exec.Command("go", append(args, "./cmd/rcd")...)
	cmd.Dir = Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build rcd: %w\n%s", err, out)
	}
	return os.Setenv("RCD_BIN", bin)
}

// Root is the top folder of the checkout.
func Root() string { return root }

// go test starts in the package's folder.
var root, _ = filepath.Abs("..")

// Binary is the rcd under test.
func Binary() string {
	readSources()
	return os.Getenv("RCD_BIN")
}

// readSources makes go test's cache depend on what the binary is built from.
var readSources = sync.OnceFunc(func() {
	for _, dir := range []string{"cmd", "internal", "web/src"} {
		_ = filepath.WalkDir(filepath.Join(Root(), dir), func(string, fs.DirEntry, error) error { return nil })
	}
})

func strict() bool { return os.Getenv("RCD_STRICT") == "1" }

// Rounds is short, or long under make soak.
func Rounds(short, long int) int {
	if os.Getenv("RCD_SOAK") == "1" {
		return long
	}
	return short
}

// Random returns a generator seeded by RCD_SEED, or else by 1, and under make soak by the time.
func Random(t testing.TB) *rand.Rand {
	t.Helper()
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("RCD_SEED"), strconv.Itoa(Rounds(1, int(time.Now().Unix())))), 10, 64)
	Check(t, err)
	t.Logf("RCD_SEED=%d", seed)
	return rand.New(rand.NewPCG(seed, 0))
}

// Need skips the test unless have is true. Under make test it fails instead.
func Need(t testing.TB, have bool, what string) {
	t.Helper()
	if have {
		return
	}
	if strict() {
		t.Fatalf("this test needs %s", what)
	}
	t.Skipf("this test needs %s; run: make test", what)
}

// NeedProgram returns the path of a program of this system. See Need.
func NeedProgram(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		path, err = exec.LookPath("/usr/sbin/" + name)
	}
	Need(t, err == nil, name)
	return path
}

// NeedClaude returns the path of the pinned Claude Code. See Need.
func NeedClaude(t testing.TB) string {
	t.Helper()
	arch := map[string]string{"amd64": "x64", "arm64": "arm64"}[runtime.GOARCH]
	path := filepath.Join(Root(), "e2e/agents/node_modules/@anthropic-ai/claude-code-linux-"+arch, "claude")
	_, err := os.Stat(path)
	Need(t, err == nil, "the pinned Claude Code")
	return path
}
