package warden

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"rcd/internal/cell"
	"rcd/internal/cell/gateway"
	"rcd/internal/cell/layer"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func put(path, text string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
}

func TestOnlyTokensAreTakenFromALogin(t *testing.T) {
	const hosts = `{"tokens": {"refresh_token": "a", "expiresAt": 1790000000000}, "resource_url": "ours", "key": "k"}`
	for cells, want := range map[string]string{
		`{"tokens": {"refresh_token": "b", "expiresAt": 1790000000001}, "resource_url": "theirs",
			"key": "x", "new": {}}`: `
			{"tokens": {"refresh_token": "b", "expiresAt": 1790000000001}, "resource_url": "ours", "key": "k"}`,
		`{"tokens": {"refresh_token": {"command": "x"}, "access_token": "new"}}`: hosts,
		`{"tokens": {"refresh_token": ""}}`:                                      hosts, `[]`: hosts, `null`: hosts,
	} {
		merged, whole := takeTokens([]byte(hosts), []byte(cells))
		if whole || !reflect.DeepEqual(decode(merged), decode([]byte(want))) {
			t.Errorf("%s gave %s, whole: %t", cells, merged, whole)
		}
	}
}

func TestTheLastRefreshOfEitherSideIsKept(t *testing.T) {
	for seed := range uint64(5) {
		random, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		l, path := layer.Layer{Parent: dir, Slug: "work"}, dir+"/home/login.json"
		sides, last := []string{path, l.Root() + path}, "first"
		must(t, put(path, `{"refresh": "first"}`), os.MkdirAll(l.Root(), 0o700))
		for step := range 12 {
			// A new one each time, since the warden may have died meanwhile.
			(&logins{layer: l, paths: []string{path}, report: func(cell.Event) {}}).reconcile()
			for _, side := range sides {
				if text, _ := os.ReadFile(side); decode(text)["refresh"] != last {
					t.Fatalf("seed %d, step %d: %s has %s, want %s", seed, step, side, text, last)
				}
			}
			if random.IntN(4) == 0 { // the agent puts a symlink in the file's place
				must(t, os.Remove(sides[1]), os.Symlink(path, sides[1]))
				continue
			}
			last = fmt.Sprint("token-", step)
			must(t, put(sides[random.IntN(2)], `{"refresh": "`+last+`"}`))
		}
	}
}

func TestFurnishingFollowsNoSymlinkOfTheLastCell(t *testing.T) {
	dir := t.TempDir()
	l, outside := layer.Layer{Parent: dir, Slug: "work"}, dir+"/outside"
	must(t, put(outside+"/settings", "the user's"), put(l.Worktree()+"/.git", ""), os.MkdirAll(l.Root()+"/b", 0o700),
		os.Symlink(outside, l.Root()+"/a"), os.Symlink(outside+"/settings", l.Root()+"/b/settings"),
		os.Symlink(outside, l.Root()+"/tmp"))
	must(t, furnish(cell.Spec{
		Layer: l, Worktree: l.Worktree(), Home: "/a/home",
		Files: []cell.File{{Path: "/a/settings", Content: []byte("x")}, {Path: "/b/settings", Content: []byte("x")}},
	}), root(l.Root()).empty("/tmp", "/a/home"))
	entries, _ := os.ReadDir(outside)
	if text, _ := os.ReadFile(outside + "/settings"); string(text) != "the user's" || len(entries) != 1 {
		t.Errorf("outside there is now %q among %v", text, entries)
	}
}

func TestALayerPastItsLimitGetsCellsUntilItGrows(t *testing.T) {
	l := layer.Layer{Parent: t.TempDir(), Slug: "work"}
	fill := func(name string, size int) {
		must(t, put(l.Root()+"/home/me/"+name, strings.Repeat("x", size)))
	}
	var told []string
	start := func() *diskWatch {
		d := &diskWatch{layer: l, home: "/home/me", limit: 1 << 20}
		must(t, d.makeRoom(func(e cell.Event) { told = append(told, e.Text) }))
		return d
	}
	fill("big", 2<<20)
	if said := start().exceeded(); !strings.Contains(said, "The largest: ~/big (2.0 MiB)") {
		t.Fatalf("the first cell: %q", said)
	}
	for range 2 {
		if said := start().exceeded(); said != "" || len(told) != 1 || !strings.Contains(told[0], "~/big") {
			t.Fatalf("a later cell: %q, after %q", said, told)
		}
	}
	growing := start()
	fill("more", elbowRoom+1<<20)
	if said := growing.exceeded(); !strings.Contains(said, "~/more (9.0 MiB), ~/big") {
		t.Fatalf("a cell that grows: %q", said)
	}
	must(t, os.Remove(l.Root()+"/home/me/more"))
	for round, ended := 0, false; !ended; round++ {
		if round == 2 {
			t.Fatal("each start lets the layer grow again")
		}
		creeping := start()
		fill(fmt.Sprint("creep", round), elbowRoom*3/4)
		ended = creeping.exceeded() != ""
	}
	if said := start().exceeded(); said != "" {
		t.Fatalf("no cell is left in which to delete something: %q", said)
	}
	must(t, os.RemoveAll(l.Root()+"/home"))
	emptied := start()
	fill("big", 2<<20)
	if emptied.exceeded() == "" {
		t.Error("the limit does not hold again once there was room")
	}
}

func TestACellEndsOnlyWhenNothingNeedsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ended := false
		u := newUsers(func() { ended = true })
		after := func(wait time.Duration, want bool) {
			t.Helper()
			time.Sleep(wait)
			synctest.Wait()
			if ended != want {
				t.Fatalf("ended: %t", ended)
			}
		}
		leave, _ := u.visit()
		u.reserve()
		leave()
		after(reservationLife/2, false)
		leave, _ = u.visit()
		u.takeReservation()
		after(time.Hour, false)
		leave()
		after(linger, true)
		if _, err := u.visit(); !errors.Is(err, cell.ErrNotRunning) {
			t.Errorf("a late visit gave %v", err)
		}
	})
}

func TestQuestionsWithNoDaemonAreBounded(t *testing.T) {
	d := newDaemonLink()
	for i := range cell.MaxAsks {
		_, _ = d.open(fmt.Sprint("host", i))
	}
	for range 2 * maxUntold {
		if _, err := d.ask(context.Background(), gateway.Host{Name: "one.more"}); !errors.Is(err, errCrowded) {
			t.Fatalf("a host that nobody was asked about got %v", err)
		}
	}
	if len(d.asks) != cell.MaxAsks || len(d.untold) != maxUntold {
		t.Errorf("it holds %d questions and %d events", len(d.asks), len(d.untold))
	}
}
