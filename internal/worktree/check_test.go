package worktree

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rcd/internal/protocol"
)

func TestABrokenFileHidesNoCheck(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeffcheck = '''\r\nmake\r\nmake test\r\n'''\r\n": "make\nmake test",
		"setup = npm ci":                              "",
		"setup = npm ci\nCheck = 'make'":              "line 1",
		"checks = 'make'":                             `unknown key "checks"`,
		"check = 'make'\ncheck_retries = -1":          "from 0 to 10",
		"check = 'make'\ncheck_retries = '2'":         "a whole number",
		`check = "true \u001b[2K"`:                    "control character",
		"check = '" + strings.Repeat("x", 5000) + "'": "put it in a script",
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, settingsFile), []byte(text), 0o600))
		settings, err := CheckSettings(dir)
		if err == nil && settings.Check != want || err != nil && (want == "" || !strings.Contains(err.Error(), want)) {
			t.Errorf("%.40q gives %q and %v, want %q", text, settings.Check, err, want)
		}
	}
}

func TestAFileWithOnlyACheckLeavesTheSetupToTheAnswer(t *testing.T) {
	for text, decides := range map[string]bool{
		"check = 'make'": false, "check = 'make'\nsetup = 'npm ci'": true, "": true, "check = make": true,
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, settingsFile), []byte(text), 0o600))
		if HasSettings(dir) != decides {
			t.Errorf("whether %q decides the setup is not %v", text, decides)
		}
	}
}

func TestATrialTakesTheMergesFilesFirstAndWritesThroughNoLink(t *testing.T) {
	tree, outside := newTree(t), t.TempDir()
	sh(t, tree.Path, `printf 'cache/\n*.gen\n' >.gitignore; git add -A; git commit -qm ignore
		mkdir -p cache deep/cache; echo ours >cache/file; echo ours >deep/cache/file; echo ours >taken.gen
		echo "$PWD $PWD/x $PWD-2" >paths.gen; printf '\0%s' "$PWD" >binary.gen; mkfifo cache/pipe`)
	sh(t, tree.Workspace, "echo theirs >taken.gen; ln -s "+outside+" deep; git add -A; git commit -qm theirs")
	var trial Trial
	held := errors.New("held")
	_, err := tree.MergeIf(t.Context(), protocol.MergeArgs{}, func(offered Trial) error {
		trial = offered
		return held
	})
	if !errors.Is(err, held) {
		t.Fatalf("the merge gave %v", err)
	}
	made, err := tree.CheckOutTrial(t.Context(), trial)
	must(t, err)
	same(t, "files", sh(t, made.Path, "cat cache/file taken.gen; ls cache; git status --short"), "ours\ntheirs\nfile")
	same(t, "paths", sh(t, made.Path, "cat paths.gen"), made.Path+" "+made.Path+"/x "+tree.Path+"-2")
	sh(t, made.Path, "cmp binary.gen "+tree.Path+"/binary.gen")
	same(t, "behind the link", sh(t, outside, "ls"), "")
	same(t, "the session", sh(t, tree.Path, "git status --short"), "")
}
