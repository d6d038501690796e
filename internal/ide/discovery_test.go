package ide

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"rcd/internal/protocol"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func testHost(t *testing.T) host {
	dir := realPath(t.TempDir())
	return host{uid: os.Getuid(), home: dir + "/home", temp: dir + "/tmp", claudeHome: dir + "/claude", qwenHome: dir + "/qwen"}
}

func listen(t *testing.T, address string) (net.Listener, int) {
	t.Helper()
	socket, err := net.Listen("tcp", address+":0")
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { _ = socket.Close() })
	return socket, socket.Addr().(*net.TCPAddr).Port
}

func anyone(int) bool { return true }

func TestLocksOfEveryConventionAreReadNewestFirst(t *testing.T) {
	h := testHost(t)
	for i, path := range []string{
		write(t, h.home+"/.claude/ide/1.lock", "\ufeff{\r\n\"pid\":7,\"workspaceFolders\":[\"/a\",\"/b/\"],\"transport\":\"ws\"}\r\n"),
		write(t, h.temp+"/gemini/ide/gemini-ide-server-8-2.json", `{"port":2,"workspacePath":"/a:/b"}`),
		write(t, h.claudeHome+"/ide/3.lock", `{"workspaceFolders":["relative"]}`),
		write(t, h.temp+"/qwen-code-ide-server-9.json", `{"port":4,"ppid":9,"workspacePath":"/a"}`),
		write(t, h.qwenHome+"/ide/5.lock", `{"port":5,"workspacePath":"[\"/a:b\"]"}`),
	} {
		check(t, os.Chtimes(path, time.Time{}, time.Unix(int64(1000+i), 0)))
	}
	check(t, syscall.Mkfifo(h.qwenHome+"/ide/6.lock", 0o600))
	check(t, os.Symlink(h.qwenHome+"/ide/5.lock", h.qwenHome+"/ide/7.lock"))
	check(t, os.Chmod(write(t, h.qwenHome+"/ide/8.lock", "{}"), 0o666))
	write(t, h.qwenHome+"/ide/9.lock", `{"port":`)
	write(t, h.qwenHome+"/ide/foreign.lock", `{}`)

	locks, skipped := h.readLocks()
	var got []string
	for _, l := range locks {
		got = append(got, fmt.Sprintln(l.port, l.extension, l.transport, l.pid, l.folders))
	}
	want := "5 qwen http 0 [/a:b]\n4 qwen http 9 [/a]\n3 claude sse 0 []\n2 gemini http 8 [/a /b]\n1 claude websocket 7 [/a /b]\n"
	if strings.Join(got, "") != want || len(skipped) != 5 {
		t.Errorf("locks:\n%s\nskipped: %v", got, skipped)
	}
	h.uid++
	if locks, _ := h.readLocks(); len(locks) > 0 {
		t.Errorf("another user's locks were read: %v", locks)
	}
}

func TestFoldersMatchOnWholeNamesInEitherForm(t *testing.T) {
	workspace := target{dir: "/work/caf\u00e9", worktrees: []string{"/trees/one"}}
	workspace.Terminal.Ports = []int{7}
	for _, c := range []struct {
		lock
		want bool
	}{
		{lock{folders: []string{"/work/cafe\u0301"}}, true},
		{lock{folders: []string{"/other", "/work"}}, true},
		{lock{folders: []string{"/work/caf"}}, false},
		{lock{folders: []string{"/work/caf\u00e9s"}}, false},
		{lock{}, false},
		{lock{port: 7, folders: []string{"/other"}}, true},
		{lock{port: 7, folders: []string{"/trees/one"}}, false},
	} {
		if got := workspace.matches(c.lock); got != c.want {
			t.Errorf("port %d on %q matches = %v", c.port, c.folders, got)
		}
	}
}

func TestThePortComesBeforeAncestryAndATieStaysATie(t *testing.T) {
	servers := []server{
		{lock: lock{port: 1, pid: 10, extension: claude}}, {lock: lock{port: 2, pid: 20, extension: claude}},
		{lock: lock{port: 3, pid: 20, extension: Own}}, {lock: lock{port: 4, pid: 10, extension: qwen}},
	}
	for _, c := range []struct {
		setting
		want []int
	}{
		{setting{}, []int{1, 3}},
		{setting{Terminal: protocol.EditorTerminal{Ancestors: []int{10}}}, []int{1}},
		{setting{Terminal: protocol.EditorTerminal{Ancestors: []int{10, 20}}}, []int{1, 3}},
		{setting{Terminal: protocol.EditorTerminal{Ancestors: []int{10}, Ports: []int{2}}}, []int{3}},
		{setting{Terminal: protocol.EditorTerminal{Ports: []int{4}}}, []int{4}},
		{setting{Port: 2, Terminal: protocol.EditorTerminal{Ports: []int{1}}}, []int{2}},
	} {
		var got []int
		for _, s := range (target{setting: c.setting}).best(servers, nil) {
			got = append(got, s.port)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("with %+v: ports %v, want %v", c.setting, got, c.want)
		}
	}
}

func TestOnlyTheUsersOwnListenerIsBelieved(t *testing.T) {
	h := testHost(t)
	_, port := listen(t, loopback)
	if s, err := h.probe(t.Context(), lock{port: port}, anyone); err != nil || s.listener != os.Getpid() {
		t.Errorf("listener %d, %v", s.listener, err)
	}
	if _, err := h.probe(t.Context(), lock{port: port}, func(int) bool { return false }); !strings.Contains(fmt.Sprint(err), "an agent") {
		t.Errorf("an agent's listener: %v", err)
	}
	h.uid++
	if _, err := h.probe(t.Context(), lock{port: port}, anyone); !strings.Contains(fmt.Sprint(err), "another user") {
		t.Errorf("another user's listener: %v", err)
	}
}

func TestALockIsRemovedOnlyWhenItsProcessAndPortAreGone(t *testing.T) {
	const dead = 1<<22 + 1
	h := testHost(t)
	_, open := listen(t, loopback)
	socket, closed := listen(t, loopback)
	check(t, socket.Close())
	for l, removed := range map[*lock]bool{
		{pid: dead, port: closed}: true, {pid: dead, port: open}: false, {pid: os.Getpid(), port: closed}: false,
		{port: closed}: false, {pid: dead, port: closed, windows: true}: false,
	} {
		l.path = write(t, h.home+"/a.lock", "{}")
		if h.removeIfStale(t.Context(), *l); exists(l.path) == removed {
			t.Errorf("%+v: removed = %v", l, !removed)
		}
	}
}

func TestAContainerAndWSLTryTheOtherSystemAfterLoopback(t *testing.T) {
	const other = "127.0.0.2"
	_, port := listen(t, other)
	for name, c := range map[string]struct {
		host
		windows, found bool
	}{
		"plain": {}, "container": {host{outside: other}, false, true},
		"Windows": {host{gateway: other}, true, true}, "inside WSL": {host{gateway: other}, false, false},
	} {
		c.uid = os.Getuid()
		s, err := c.probe(t.Context(), lock{port: port, windows: c.windows}, anyone)
		if c.found && (err != nil || s.address != fmt.Sprint(other, ":", port)) || !c.found && !errors.Is(err, errPortClosed) {
			t.Errorf("%s: %q, %v", name, s.address, err)
		}
	}
	if got := defaultGateway("Iface\tDestination\tGateway\neth0\t0010A8C0\t00000000\neth0\t00000000\t0110A8C0\n"); got != "192.168.16.1" {
		t.Errorf("gateway = %q", got)
	}
}

func TestPathsCrossBetweenWindowsAndWSL(t *testing.T) {
	h := testHost(t)
	h.distro, h.windowsProfiles = "Ubuntu", []string{h.home + "/windows"}
	for theirs, ours := range map[string]string{`C:\code\a b`: "/mnt/c/code/a b", `\\wsl.localhost\Ubuntu\srv\app`: "/srv/app"} {
		if got, back := h.fromEditor(theirs), h.toEditor(lock{windows: true}, ours); got != ours || back != theirs {
			t.Errorf("%s gives %s, and %s gives %s", theirs, got, ours, back)
		}
	}
	check(t, os.Chmod(write(t, h.home+"/windows/.claude/ide/1.lock",
		`{"runningInWindows":true,"workspaceFolders":["\\\\wsl$\\ubuntu\\app","//wsl$/Debian/other"]}`), 0o777))
	if locks, _ := h.readLocks(); len(locks) != 1 || !locks[0].windows || !slices.Equal(locks[0].folders, []string{"/app"}) {
		t.Errorf("locks = %+v", locks)
	}
}
