package checks

import (
	"os/exec"
	"strings"
	"testing"
)

func sh(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func TestASealBreaksOnlyForWhatGitWouldRecord(t *testing.T) {
	for script, want := range map[string]string{
		"cp a new; mv new a; touch empty; echo x >untracked; echo x >module/built": "",
		"echo two >a":                      "a",
		"echo x >empty; chmod +x a":        "a empty",
		"rm a; mkfifo a":                   "a",
		"rm empty":                         "empty",
		"ln -sf empty link":                "link",
		"mv dir real; ln -s $PWD/real dir": "dir/b",
	} {
		dir := t.TempDir()
		sh(t, dir, "echo one >a; touch empty; ln -s a link; mkdir dir module; cp a dir/b")
		files, err := sealFiles(t.Context(), dir, []string{"a", "dir/b", "empty", "link", "module", "sparse"})
		if err != nil {
			t.Fatal(err)
		}
		sh(t, dir, script)
		if got := strings.Join(files.broken(), " "); got != want {
			t.Errorf("%q changed %q, want %q", script, got, want)
		}
		_ = files.root.Close()
	}
}
