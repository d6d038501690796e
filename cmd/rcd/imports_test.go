package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// layers lists the folders of internal from the top down. A package depends only on those in its own folder or on a
// later line, so the folders on one line do not know each other.
var layers = [][]string{
	{"supervisor"},
	{"prepare"},
	{"checks", "draft"},
	{
		"addon", "conversation", "execs", "files", "moves", "reach", "repair", "review", "roots", "search", "setups",
		"confine", "desk", "forge", "forks", "schedule", "ports", "preview", "shells", "trash", "witness",
	},
	{"gate"},
	{"session", "server"},
}

// strangers do not know each other, nor anything in layers.
var strangers = []string{"agent", "bridge", "browser", "ide", "lsp", "worktree"}

// unknownTo lists further folders that a folder must not depend on.
var unknownTo = map[string][]string{
	"session": {"bridge", "browser", "ide", "lsp"},
	"server":  strangers,
}

func layerOf(folder string) int {
	if i := slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, folder) }); i >= 0 {
		return i
	}
	return len(layers)
}

func mayDepend(from, to string) bool {
	switch {
	case from == "protocol", slices.Contains(unknownTo[from], to):
		return false
	case slices.Contains(strangers, from) && slices.Contains(strangers, to):
		return false
	}
	return layerOf(to) == len(layers) || layerOf(from) < layerOf(to)
}

func TestImportsPointOneWay(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "rcd/internal/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	folder := func(path string) string {
		name, _, _ := strings.Cut(strings.TrimPrefix(path, "rcd/internal/"), "/")
		return name
	}
	edges := 0
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		from := folder(paths[0])
		for _, path := range paths[1:] {
			if !strings.HasPrefix(path, "rcd/internal/") || folder(path) == from {
				continue
			}
			edges++
			if !mayDepend(from, folder(path)) {
				t.Errorf("%s depends on %s", paths[0], path)
			}
		}
	}
	if edges == 0 {
		t.Error("no import was checked")
	}
}

// A new capability gets a package of its own. See CONTRIBUTING.md.
func TestTheSupervisorStaysSmall(t *testing.T) {
	const mostLines, mostMethods = 5000, 90
	paths, _ := filepath.Glob("../../internal/supervisor/*.go")
	var lines, methods int
	for _, path := range paths {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if !strings.HasSuffix(path, "_test.go") {
			lines += strings.Count(string(source), "\n")
			methods += strings.Count(string(source), "\nfunc (d *Daemon) ")
		}
	}
	if methods == 0 || lines >= mostLines || methods >= mostMethods {
		t.Errorf("the supervisor has %d lines, and Daemon %d methods", lines, methods)
	}
}
