package worktree

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestRefreshedCopyOfTheIndexHidesNoChange(t *testing.T) {
	tree := newTree(t)
	sh(t, tree.Path, "touch -t 200001010000 "+tree.site().IndexPath())
	sh(t, tree.Path, "rm "+tree.site().IndexPath()+"-rcd-*")
	must(t, tree.site().ReserveRefreshed())
	reserved, err := filepath.Glob(tree.site().IndexPath() + "-rcd-*")
	must(t, err)
	copyPath := reserved[0]
	for _, step := range []struct{ do, want string }{
		{"true", ""},
		{"echo same >a", "a"},
		{"echo b >.gitignore; git rm -q --cached b; touch -t 200001010001 " + tree.site().IndexPath(),
			".gitignore a b"},
	} {
		sh(t, tree.Path, step.do)
		index, err := os.Stat(tree.site().IndexPath())
		must(t, err)
		review, err := tree.Review(t.Context(), 0)
		must(t, err)
		var paths []string
		for _, file := range review.Files {
			paths = append(paths, file.Path)
		}
		same(t, "changed after "+step.do, fmt.Sprint(paths), "["+step.want+"]")
		if after, err := os.Stat(tree.site().IndexPath()); err != nil || !os.SameFile(index, after) {
			t.Errorf("the review rewrote the index (%v)", err)
		}
		if kept, err := os.Stat(copyPath); step.want == "" && (err != nil || kept.Size() == 0) {
			t.Errorf("no refreshed copy was kept (%v)", err)
		}
	}
}

// Each edit keeps the file's size and the second of its checkout, so git sees it only if it reads the file.
func TestEditsInTheSecondOfTheCheckoutAreSeen(t *testing.T) {
	for seed := range uint64(6) {
		random, tree := rand.New(rand.NewPCG(seed, 0)), newTree(t)
		// Dating all back to one second takes the clock out of the test. Odd seeds leave that second in the future.
		second := time.Now().Add(-time.Hour).Truncate(time.Second)
		if seed%2 == 1 {
			second = second.Add(2 * time.Hour)
		}
		date := func(path string, after time.Duration) { must(t, os.Chtimes(path, second, second.Add(after))) }
		date(tree.Path+"/a", time.Millisecond)
		date(tree.Path+"/b", time.Millisecond)
		sh(t, tree.Path, "git config core.trustctime false; git update-index -q --refresh")
		date(tree.site().IndexPath(), 2*time.Millisecond)
		must(t, tree.site().ReserveRefreshed())

		var edited []string
		for round := range 3 {
			// Once the second is over, no real edit is dated in it.
			if name := []string{"a", "b", ""}[random.IntN(3)]; name != "" && (round == 0 || seed%2 == 1) {
				must(t, os.WriteFile(tree.Path+"/"+name, []byte("edit\n"), 0o666))
				date(tree.Path+"/"+name, time.Duration(1+random.IntN(3))*time.Millisecond)
				edited = append(edited, name)
				slices.Sort(edited)
				edited = slices.Compact(edited)
			}
			review, err := tree.Review(t.Context(), 0)
			must(t, err)
			var paths []string
			for _, file := range review.Files {
				paths = append(paths, file.Path)
			}
			same(t, fmt.Sprint("seed ", seed, ", round ", round), fmt.Sprint(paths), fmt.Sprint(edited))
		}
	}
}

func TestGitNeedNotReadANewCheckoutAgain(t *testing.T) {
	tree := newTree(t)
	// Git gives each file that it reads to its filter.
	read := filepath.Join(t.TempDir(), "read")
	sh(t, tree.Workspace, "echo '* filter=spy' >.git/info/attributes")
	sh(t, tree.Workspace, "git config filter.spy.clean 'touch "+read+"; cat'")
	must(t, tree.Checkpoint(t.Context(), "first"))
	if _, err := os.Stat(read); err == nil {
		t.Error("the first checkpoint had git read files that nobody had touched")
	}
}
