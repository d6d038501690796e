package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"

	"rcd/internal/base/disk"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/tell"
)

const shortHash = 7

// A Repo describes the repository that a directory is in.
type Repo struct {
	// Root is the top of the checkout, or "" outside a repository.
	Root string
	// Branch is a short hash on a detached HEAD.
	Branch    string
	HasCommit bool
}

// Inspect finds the repository that dir is in.
func Inspect(ctx context.Context, dir string) (Repo, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return Repo{}, err
	}
	repo, err := inspectInProcess(dir)
	if err == nil {
		return repo, nil
	}
	// go-git cannot open sparse, SHA-256 or reftable repositories, among others.
	tell.Counters.Inc("git_lookup_fallbacks")
	return inspectWithProgram(ctx, dir)
}

// PlainBranch returns the branch of the usual kind of folder: the top of a main checkout whose HEAD names one. That
// takes one small file, where Inspect opens the repository, and each snapshot of the machine does it for every
// workspace.
func PlainBranch(dir string) (branch string, found bool) {
	head, err := os.ReadFile(filepath.Join(dir, ".git", "HEAD"))
	branch, found = strings.CutPrefix(strings.TrimSpace(string(head)), "ref: "+git.Heads)
	// A repository with reftables keeps the true HEAD in those, and this name in the file.
	return branch, err == nil && found && branch != ".invalid"
}

func inspectInProcess(dir string) (Repo, error) {
	root := dir
	for !disk.Exists(filepath.Join(root, ".git")) {
		if root == filepath.Dir(root) {
			return Repo{}, nil
		}
		root = filepath.Dir(root)
	}
	opened, err := gogit.PlainOpenWithOptions(root, &gogit.PlainOpenOptions{EnableDotGitCommonDir: true})
	if err != nil {
		return Repo{}, err
	}
	ref, err := opened.Reference(plumbing.HEAD, false)
	if err != nil {
		return Repo{}, err
	}
	if ref.Type() == plumbing.HashReference {
		return Repo{root, ref.Hash().String()[:shortHash], true}, nil
	}
	repo := Repo{Root: root, Branch: strings.TrimPrefix(ref.Target().String(), git.Heads)}
	_, err = opened.Head()
	if errors.Is(err, plumbing.ErrReferenceNotFound) {
		return repo, nil
	}
	repo.HasCommit = true
	return repo, err
}

func inspectWithProgram(ctx context.Context, dir string) (Repo, error) {
	g := git.In(dir)
	root, err := g.Line(ctx, "rev-parse", "--show-toplevel")
	if err != nil {
		if strings.Contains(err.Error(), "not a git repository") {
			err = nil
		}
		return Repo{}, err
	}
	commit, err := g.Commit(ctx, "HEAD")
	if err != nil {
		return Repo{}, err
	}
	branch, err := g.Branch(ctx)
	if branch == "" && commit != "" {
		branch = commit[:shortHash]
	}
	return Repo{root, branch, commit != ""}, err
}
