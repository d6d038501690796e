package git

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/go-git/go-git/v5/plumbing/format/index"
)

const testSecond = 1_000_000_000

// indexAfter returns the index of a repository with paths of every padding, once commands have run there.
func indexAfter(t *testing.T, commands string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", `git init -q; mkdir d; echo other >d/other; ln -s d link
		for name in 1 22 333 4444 55555 666666 7777777 88888888; do echo $name >$name; done; chmod +x 22
		TZ=UTC touch -h -d 2001-09-09T01:46:40.5 [0-9]* link; git add .; git write-tree; `+commands)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	file, err := os.ReadFile(cmd.Dir + "/.git/index")
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestEntriesOfSecondAgreeWithGoGit(t *testing.T) {
	for _, commands := range []string{"true", "git update-index --skip-worktree 22 4444"} {
		file := indexAfter(t, commands)
		var whole index.Index
		if err := index.NewDecoder(bytes.NewReader(file)).Decode(&whole); err != nil {
			t.Fatal(err)
		}
		var want []StatEntry
		for _, e := range whole.Entries {
			if e.Name != "d/other" {
				entry := Entry{fmt.Sprintf("%o", uint32(e.Mode)), e.Hash.String(), e.Name}
				want = append(want, StatEntry{entry, e.CreatedAt, e.ModifiedAt, e.Size})
			}
		}
		if got, ok := EntriesOfSecond(file, testSecond); !ok || len(got) != 9 || !slices.Equal(got, want) {
			t.Errorf("after %s: got %v, %t\nwant %v", commands, got, ok, want)
		}
	}
}

func TestEntriesOfSecondRefusesWhatItCannotRead(t *testing.T) {
	for _, commands := range []string{
		"git update-index --index-version 4",
		"git update-index --split-index",
		"git -c user.name=T -c user.email=t@example.com commit -qm Start; git sparse-checkout set --sparse-index none",
	} {
		if _, ok := EntriesOfSecond(indexAfter(t, commands), testSecond); ok {
			t.Errorf("it read the index after %s", commands)
		}
	}
	file := indexAfter(t, "true")
	for size := range bytes.Index(file, []byte("TREE")) {
		if _, ok := EntriesOfSecond(file[:size], testSecond); ok {
			t.Errorf("it read the first %d bytes as a whole index", size)
		}
	}
}
