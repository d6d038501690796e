package site

import (
	"os"
	"path/filepath"
	"strings"

	"rcd/internal/base/pattern"
	"rcd/internal/worktree/child"
	"rcd/internal/worktree/git"
)

// GitConfigFile lies in copiesFolder, and names the file that keeps the copies out of git status.
const GitConfigFile = "config"

const configVariable = "GIT_CONFIG_PARAMETERS"

// special matches what cannot stand for itself in a pattern or in configVariable. A "?" stands for each.
var special = pattern.Lazy(`[\n\r*?\[\\'=]`)

// GitEnv returns the environment by which git leaves the copies out, in this worktree and in no other
// repository. It is not GIT_CONFIG_COUNT, since agents drop variables with KEY in their name.
func (s Site) GitEnv() []string {
	if s.InPlace {
		return nil
	}
	admin := special().ReplaceAllString(filepath.Dir(s.IndexPath()), "?")
	file := strings.ReplaceAll(s.CopiesPath(GitConfigFile), "'", `'\''`)
	setting := "'includeIf.gitdir:" + admin + ".path=" + file + "'"
	return []string{configVariable + "=" + strings.TrimSpace(os.Getenv(configVariable)+" "+setting)}
}

// copiesFolder lies in git's folder for a worktree. It holds a manifest for each kind of copy.
const copiesFolder = "rcd-copies"

// CopiesPath returns the path of a file in which package copies keeps its notes.
func (s Site) CopiesPath(name string) string {
	return filepath.Join(filepath.Dir(s.IndexPath()), copiesFolder, name)
}

// Stored is Work, with the store in front of the repository's objects: it reads both, and writes to the store.
func (s Site) Stored() git.Command {
	return s.Work().With("GIT_OBJECT_DIRECTORY="+filepath.Join(s.Store, "objects"), s.Alternates())
}

// Alternates is the environment entry that lets a command on the store read the repository's objects.
func (s Site) Alternates() string {
	return "GIT_ALTERNATE_OBJECT_DIRECTORIES=" + git.Quote(filepath.Join(s.GitDir, "objects"))
}

// Repo runs git on what the worktrees share, so it works when this one is gone.
func (s Site) Repo() git.Command { return git.In(s.GitDir).With("GIT_DIR="+s.GitDir, s.Marker()) }

// Work runs git on the session's files. Should their .git be damaged, it does
// not go on to a repository further up.
func (s Site) Work() git.Command {
	if s.Private {
		return git.In(s.Path).With("GIT_DIR="+s.GitDir, "GIT_WORK_TREE="+s.Path, s.Marker())
	}
	g := git.In(s.Path).With("GIT_CEILING_DIRECTORIES="+filepath.Dir(s.Path), s.Marker()).With(s.GitEnv()...)
	if s.Confined() { // named, so that git takes no repository which the agent has made in a subfolder
		g = s.Fence(g.With("GIT_DIR="+filepath.Dir(s.IndexPath()), "GIT_WORK_TREE="+s.Path))
	}
	return g
}

// Marker is the environment entry by which the next daemon finds the git commands that outlived this one.
func (s Site) Marker() string { return "RCD_TREE=" + s.ID }

// Job names the session to the commands that may start the user's programs.
func (s Site) Job() child.Job { return child.Job(s.ID) }
