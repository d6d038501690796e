package layer

import (
	"os"
	"path/filepath"
	"testing"
)

func TestWhichPathsAreConfined(t *testing.T) {
	const parent = "/state/worktrees/my-repo-0123abcd.confined"
	for path, want := range map[string]string{
		parent + "/fix": "fix", parent + "/fix/src/": "fix", parent + "/.trash/fix/src": "fix",
		parent + "/.trash/fix.partial": "fix", parent + "/.layers/fix/git/modules/lib": "fix",
		parent + "/fix/other-0123abcd.confined/inner": "fix", parent + "/other/../fix": "fix",
		parent: "", parent + "/.trash": "", "/state/worktrees/my-repo-0123abcd/fix": "", "/home/a/notes.confined/x": "",
		"fix": "", "": "",
	} {
		l, confined := Of(path)
		if l.Slug != want || confined != (want != "") || confined && l.Parent != parent {
			t.Errorf("Of(%q) = %+v, %t", path, l, confined)
		}
	}
}

func TestASymlinkHidesNoConfinement(t *testing.T) {
	dir := t.TempDir()
	worktree := filepath.Join(dir, "repo-0123abcd.confined", "fix")
	if err := os.MkdirAll(worktree, 0o700); err != nil {
		t.Fatal(err)
	}
	for link, target := range map[string]string{dir + "/in": worktree, worktree + "/out": dir} {
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
		if l, _ := Of(link); l.Slug != "fix" {
			t.Errorf("%s, which leads to %s, is not confined", link, target)
		}
	}
}
