package worktree

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rcd/internal/protocol"
)

// BenchmarkTrial checks a merge out, and deletes it again, with 20,000 ignored files of 5 KB in the session.
func BenchmarkTrial(b *testing.B) {
	tree := newTree(b)
	sh(b, tree.Path, "echo node_modules >.gitignore; git add -A; git commit -qm ignore")
	for folder := range 1000 {
		dir := filepath.Join(tree.Path, "node_modules", fmt.Sprint(folder))
		must(b, os.MkdirAll(dir, 0o700))
		for file := range 20 {
			must(b, os.WriteFile(filepath.Join(dir, fmt.Sprint(file)), []byte(strings.Repeat("a / b", 1000)), 0o600))
		}
	}
	var trial Trial
	_, _ = tree.MergeIf(b.Context(), protocol.MergeArgs{}, func(offered Trial) error {
		trial = offered
		return errors.New("held")
	})
	for b.Loop() {
		_, err := tree.CheckOutTrial(b.Context(), trial)
		must(b, errors.Join(err, tree.DropTrial()))
	}
}
