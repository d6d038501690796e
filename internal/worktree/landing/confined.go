package landing

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/base/disk"
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/worktree/child"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/site"
)

// A hook may run the project's own code, and so the agent's. For a confined session it therefore runs in the sandbox.

// vetScript is vet as one command, since its temporary files must be the sandbox's. It takes the tree, the commit
// and the branch that it goes onto, the source of the message and the hooks that judge files. It reads the message, and
// prints it as the hooks leave it. They get a HEAD of their own, so that what is staged is what would land.
const vetScript = `
tree=$1 onto=$2 branch=$3 source=$4 top=$PWD trial=$(mktemp -d)
shift 4
trap 'rm -rf "$trial"' EXIT
cat >"$trial/message"
hooks=$(git rev-parse --path-format=absolute --git-path hooks)
if [ $# -gt 0 ]; then
	git ls-files --others --ignored --exclude-standard --directory >"$trial/ignored"
	mkdir "$trial/git"
	git rev-parse --absolute-git-dir >"$trial/git/commondir"
	if [ "$(git rev-parse --verify --quiet "$branch")" = "$onto" ]; then onto="ref: $branch"; fi
	echo "$onto" >"$trial/git/HEAD"
	export GIT_DIR="$trial/git" GIT_WORK_TREE="$trial/files" GIT_INDEX_FILE="$trial/git/index"
	mkdir "$GIT_WORK_TREE"
	cd "$GIT_WORK_TREE"
	git read-tree --reset -u "$tree"
	while IFS= read -r path; do
		{ mkdir -p "$(dirname "./$path")" && ln -s "$top/${path%/}" "./${path%/}"; } 2>/dev/null || true
	done <"$trial/ignored"
fi
run() { git -c core.hooksPath="$hooks" hook run --ignore-missing "$@" >&2; }
for name; do run "$name"; done
run prepare-commit-msg -- "$trial/message" "$source"
run commit-msg -- "$trial/message"
cat "$trial/message"
`

// prePushScript runs the hook with the script's own arguments and input.
const prePushScript = `hook=$(git rev-parse --git-path hooks/pre-push); test -x "$hook" || exit 0; exec "$hook" "$@"`

func vetInside(ctx context.Context, t site.Site, draft mergeCommit, onFiles []string, source string) (string, error) {
	onFiles = slices.DeleteFunc(onFiles, func(name string) bool { return !draft.hooks.has(name) })
	if len(onFiles) == 0 && !draft.hooks.has("prepare-commit-msg") && !draft.hooks.has("commit-msg") {
		return strings.TrimSpace(draft.message), nil
	}
	args := append([]string{draft.tree, draft.parents[0], git.Heads + draft.branch, source}, onFiles...)
	message, said, err := runInside(ctx, t, vetScript, draft.message+"\n", args)
	if err != nil {
		return "", protocol.Errorf(protocol.CodeFailed, "a hook refused: %s", said).
			Fix("put that right and try again; nothing was merged")
	}
	return message, nil
}

// pushConfined pushes with the user's keys, from a git that runs no hook and reads none of the session's files.
func pushConfined(ctx context.Context, t site.Site, hooks hookSet, remote, refspec string) error {
	g := t.Outside().As(t.Job()).Set("core.hooksPath=" + os.DevNull)
	source, ref, _ := strings.Cut(refspec, ":")
	if hooks.has("pre-push") {
		head, headErr := g.Commit(ctx, source)
		pushed, pushedErr := g.Commit(ctx, git.OnRemote(remote, strings.TrimPrefix(ref, git.Heads)).Ref)
		if err := cmp.Or(headErr, pushedErr); err != nil {
			return err
		}
		update := strings.Join([]string{ref, head, ref, cmp.Or(pushed, strings.Repeat("0", len(head)))}, " ")
		if printed, said, err := runInside(ctx, t, prePushScript, update+"\n", []string{remote, remote}); err != nil {
			return protocol.Errorf(protocol.CodeFailed, "the pre-push hook refused: %s",
				strings.TrimSpace(printed+"\n"+said))
		}
	}
	if disk.Exists(filepath.Join(t.GitDir, "lfs", "objects")) { // its own hook would have done this
		if err := g.Run(ctx, "lfs", "push", remote, source); err != nil {
			return err
		}
	}
	return g.Run(ctx, "push", "--set-upstream", "--recurse-submodules=no", "--", remote, refspec)
}

// runInside returns the end of a script's output, and of its errors or else why it failed.
func runInside(ctx context.Context, t site.Site, script, input string, args []string) (printed, said string, _ error) {
	const maxMessage = 1 << 20
	stdout, stderr := plain.Tail{Limit: maxMessage}, plain.Tail{Limit: git.MaxTail}
	err := child.Spec{
		Argv: append([]string{"/bin/sh", "-ec", script, "sh"}, args...), Dir: t.Path, Job: t.Job(),
		Env: append(child.Unattended(), "GIT_LFS_SKIP_PUSH=1"), Stdin: input, Stdout: &stdout, Stderr: &stderr,
	}.Run(ctx)
	if err != nil {
		return stdout.Last(git.MaxTail), cmp.Or(stderr.String(), protocol.Reason(err)), err
	}
	return stdout.String(), "", nil
}
