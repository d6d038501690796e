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
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"time"

	"rcd/e2e/harness/fakelsp"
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
		code, err = runIsolated()
		if err == nil {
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

// ordinary is set by MainAsUser.
var ordinary bool

// MainAsUser is Main for tests that must not pass only because root runs them.
func MainAsUser(m *testing.M) {
	ordinary = true
	Main(m)
}

// Root is the top folder of the checkout.
func Root() string { return root }

// go test starts in the folder of the package under test, which is e2e/AREA.
var root, _ = filepath.Abs("../..")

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
	usual := Rounds(1, int(time.Now().Unix()))
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("RCD_SEED"), strconv.Itoa(usual)), 10, 64)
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

// OnlyInSoak is for a test that takes minutes.
func OnlyInSoak(t *testing.T) {
	t.Helper()
	if Rounds(0, 1) == 0 {
		t.Skip("this test takes minutes; run: make soak")
	}
}

// ReleaseEnv compiles as the Makefile does, to share its build cache.
func ReleaseEnv() []string {
	return append(os.Environ(), "CGO_ENABLED=0", "GOPROXY=off",
		"GOFLAGS=-trimpath -buildvcs=false -gcflags=all=-dwarf=false")
}
