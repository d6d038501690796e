package ide

import (
	"context"
	"encoding/json"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"rcd/internal/counter"
)

// An absent user answers no diff.
type absentUser struct{}

func (absentUser) notified(string, json.RawMessage) bool { return false }

func (absentUser) showDiff(ctx context.Context, _ Diff) (Result, error) {
	<-ctx.Done()
	return Result{}, ctx.Err()
}

func TestEachDiffHasItsTurnAndTenMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &Window{
			m: &Manager{Options: Options{Counters: &counter.Set{}}}, dialect: absentUser{}, tools: []string{"openDiff"},
			wanted: t.Context(), diffTurn: make(chan struct{}, 1),
		}
		began, results := time.Now(), make(chan Result)
		for range 2 {
			go func() { results <- w.Show(t.Context(), func() (Diff, error) { return Diff{}, nil }) }()
		}
		for _, want := range []time.Duration{10 * time.Minute, 20 * time.Minute} {
			if result := <-results; result.Outcome != Failed || time.Since(began) != want {
				t.Errorf("%s after %v, want a failure after %v", result.Outcome, time.Since(began), want)
			}
		}
	})
}

func TestOnlyAWholeChangeToOneFileIsShown(t *testing.T) {
	dir, outside := realPath(t.TempDir()), t.TempDir()
	write(t, dir+"/a b", "one\r\ntwo")
	write(t, dir+"/latin", "caf\xe9\n")
	check(t, os.Symlink(outside, dir+"/link"))
	const edit, create = "@@ -1,2 +1,2 @@\n-one\r\n+1\r\n two\n\\ No newline at end of file\n", "@@ -0,0 +1 @@\n+new\n"
	to := func(path string) string { return "--- " + path + "\n+++ " + path + "\n" }
	for diff, want := range map[string]string{
		to(dir+"/a b") + edit:                         "1\r\ntwo",
		to("sub/new") + create:                        "new\n",
		to("a b") + create:                            "",
		to("a b") + edit + to("new") + create:         "",
		to("a b") + edit + to("empty"):                "",
		"--- a b\n+++ moved\n" + edit:                 "",
		to("link/new") + create:                       "",
		to("link/../new") + create:                    "",
		to(outside+"/new") + create:                   "",
		to("latin") + "@@ -1 +1 @@\n-caf\xe9\n+tea\n": "",
		to("a b") + "@@ -1,2 +0,0 @@\n-one\r\n-two\n\\ No newline at end of file\n": "",
	} {
		if _, got, err := Patch(dir, diff); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gives %q, %v", diff, got, err)
		}
	}
}
