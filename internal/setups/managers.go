package setups

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/base/plain"
)

// A manager installs what one kind of lock file lists. No command here rewrites its lock file, which would show up as
// the session's work.
type manager struct {
	lock, program, command string
}

// languages lists the managers that are alternatives to each other. In a tie the earlier one is taken: a stray
// package-lock.json in a pnpm project is common, and the reverse is not.
var languages = [][]manager{
	{
		{"pnpm-lock.yaml", "pnpm", "pnpm install --frozen-lockfile"},
		{"yarn.lock", "yarn", "yarn install --frozen-lockfile"},
		{"npm-shrinkwrap.json", "npm", "npm ci"},
		{"package-lock.json", "npm", "npm ci"},
	},
	{
		{"uv.lock", "uv", "uv sync --frozen"},
		// Poetry installs into an active environment, which would point the user's own at the worktree. Otherwise it
		// makes one in its cache, which would outlive the worktree.
		{
			"poetry.lock", "poetry",
			"env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_IN_PROJECT=true poetry install",
		},
	},
	{{"Gemfile.lock", "bundle", "BUNDLE_FROZEN=true bundle install"}},
	{{"composer.lock", "composer", "composer install --no-interaction"}},
}

func lockNames() (names []string) {
	for _, managers := range languages {
		for _, m := range managers {
			names = append(names, m.lock)
		}
	}
	return names
}

// otherLists are the files that name a project's dependencies, besides the lock files that lead to a suggestion.
var otherLists = []string{
	"package.json", "bun.lock", "bun.lockb", "deno.lock", "pyproject.toml", "requirements*.txt", "Pipfile.lock",
	"pdm.lock", "pixi.lock", "environment.yml", "Gemfile", "mix.lock", "pubspec.lock", "Podfile.lock",
	"packages.lock.json",
}

// ListsDependencies reports whether a change to a file leaves out of date what a setup has installed.
func ListsDependencies(file string) bool {
	return slices.ContainsFunc(append(lockNames(), otherLists...), func(pattern string) bool {
		matched, _ := filepath.Match(pattern, filepath.Base(file)) // the patterns are valid
		return matched
	})
}

// commandIn returns the command for the project in dir, or "" if its program is not on the daemon's PATH.
func (m manager) commandIn(dir string) string {
	command := m.command
	if m.program == "yarn" && isBerry(dir) {
		command = "yarn install --immutable"
	}
	switch {
	case installed(m.program):
		return command
	case declaredManager(dir) == m.program && installed("corepack"): // it fetches the version that the project names
		return "corepack " + command
	}
	return ""
}

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// isBerry reports whether Yarn 2 or later wrote the lock file.
func isBerry(dir string) bool {
	return bytes.Contains(readStart(filepath.Join(dir, "yarn.lock"), 4<<10), []byte("__metadata:"))
}

// declaredManager returns the program that package.json names, if any.
func declaredManager(dir string) string {
	var manifest struct {
		PackageManager string `json:"packageManager"`
	}
	_ = json.Unmarshal(readStart(filepath.Join(dir, "package.json"), 1<<20), &manifest) // a broken one names none
	program, _, _ := strings.Cut(manifest.PackageManager, "@")
	return program
}

// readStart returns nothing of what is not a readable, regular file.
func readStart(path string, limit int64) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	text, _ := io.ReadAll(plain.Reader(io.LimitReader(file, limit)))
	return text
}
