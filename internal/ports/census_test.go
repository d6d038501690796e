package ports

import (
	"net"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"rcd/internal/ports/sockets"
	"rcd/internal/proctree"
)

// listen returns a listening socket as a file, which is this process's only hold on it.
func listen(t *testing.T) (*os.File, int) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	file, err := listener.File()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	return file, listener.Addr().(*net.TCPAddr).Port
}

// hold starts a process that has a socket open, and a Unix session of its own.
func hold(t *testing.T, socket *os.File, marker string) (process proctree.Process, end func()) {
	child, err := proctree.Spawn(t.Context(), proctree.Program{
		Argv: []string{"sleep", "600"}, Env: []string{marker}, ExtraFiles: []*os.File{socket},
		Grouping: proctree.OwnSession,
	})
	if err != nil {
		t.Fatal(err)
	}
	end = func() {
		proctree.End([]proctree.Process{child.Process}, "", 0, nil)
		_ = child.Wait()
	}
	t.Cleanup(end)
	return child.Process, end
}

func TestASocketIsASessionsOnlyWhileItAloneHoldsIt(t *testing.T) {
	if !proctree.KeepsOrphans {
		t.Skip("macOS hides the environment of its own programs")
	}
	known := owners{byMarker: map[string]string{"MARK=a": "a", "MARK=b": "b"}}
	looks := 0
	c := census{owners: func() owners {
		looks++
		return known
	}}
	socket, port := listen(t)
	expect := func(when string, how rigour, want string) {
		t.Helper()
		all, err := sockets.Listening(t.Context())
		all = slices.DeleteFunc(all, func(s sockets.Socket) bool { return s.Port() != port || !s.Addr.Addr().Is4() })
		if err != nil || len(all) != 1 {
			t.Fatalf("%s: the port has the sockets %v, %v", when, all, err)
		}
		claims, _ := c.look(how, func() ([]sockets.Socket, error) { return all, nil })
		if got := claims[0].session; got != want {
			t.Errorf("%s: the socket belongs to %q, want %q", when, got, want)
		}
	}

	first, endFirst := hold(t, socket, "MARK=a")
	_, endSecond := hold(t, socket, "MARK=b")
	_ = socket.Close()
	for range 5 {
		expect("shared by two sessions", remembered, "")
	}
	if looks != strangerLooks {
		t.Errorf("an unchanged socket was looked into %d times", looks)
	}
	endSecond()
	expect("left to one", afresh, "a")
	known.agents = []int{first.PID}
	expect("in an agent's own Unix session", afresh, "")
	known.agents = nil
	endFirst()

	socket, port = listen(t)
	_, endFirst = hold(t, socket, "MARK=a")
	expect("held by the daemon too", afresh, "")
	hold(t, socket, "MARK=b")
	_ = socket.Close()
	known.byMarker["MARK=b"] = "a"
	expect("held by two of one session", afresh, "a")
	known.byMarker["MARK=b"] = "b"
	endFirst()
	expect("after its holder's end", remembered, "b")
}

func TestLooksAtOnceShareListingsButNoneThatBeganBeforeThem(t *testing.T) {
	const callers = 200
	c := census{owners: func() owners { return owners{} }}
	var begun atomic.Int64
	var arrived, done sync.WaitGroup
	arrived.Add(callers)
	// Each listing finds one socket, whose id is the listing's number. The first lasts until every caller has come.
	list := func() ([]sockets.Socket, error) {
		number := begun.Add(1)
		arrived.Wait()
		return []sockets.Socket{{ID: strconv.FormatInt(number, 10)}}, nil
	}
	for range callers {
		done.Go(func() {
			before := begun.Load()
			arrived.Done()
			claims, _ := c.look(remembered, list)
			if got, _ := strconv.ParseInt(claims[0].ID, 10, 64); got <= before {
				t.Errorf("a caller that came after listing %d began got listing %d", before, got)
			}
		})
	}
	done.Wait()
	// A caller needs one more only if it was held up between saying that it had come and looking.
	if n := begun.Load(); n > callers/4 {
		t.Errorf("%d callers made %d listings", callers, n)
	}
}
