package copies

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rcd/internal/base/disk"
	"rcd/internal/state/statefile"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/site"
)

// A copy of one of the checkout's guards is no work of the session's, so git must neither list nor
// commit it until the session edits it. Git has no ignore file for a single worktree, and the shared
// ones are the user's. So an untracked copy is named in an exclude file of rcd's, which GitEnv gives
// to git, and a copy that lies over a tracked file is entered in the index as unchanged.

// These files lie beside the manifests.
const (
	// excludeFile holds the patterns of the user's own core.excludesFile, excludeHeading, and then the copies.
	excludeFile    = "exclude"
	excludeHeading = "\n# rcd's copies from the checkout\n"
	attributesFile = "attributes"
)

var (
	configQuoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	globQuoter   = strings.NewReplacer(
		`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, ` `, `\ `, "\n", "?", "\r", "?")
)

func (t Target) lockCopies() (*os.File, error) {
	if err := os.MkdirAll(t.CopiesPath(""), 0o700); err != nil {
		return nil, err
	}
	return statefile.Lock(t.CopiesPath("lock"))
}

// hiddenCopies lists the untracked copies that the session has not edited, and those about to be made.
func (t Target) hiddenCopies() (paths []string, err error) {
	source := t.SourceRoot()
	for _, kind := range []string{agentCopies, hookCopies} {
		notes, err := t.readManifest(kind)
		if err != nil {
			return nil, err
		}
		for path, note := range notes {
			to := filepath.Join(t.Path, path)
			now := signatureOf(to)
			if !note.tracked && (now == "" || now == note.copy || sourceAt(filepath.Join(source, path)).matches(to)) {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	return paths, nil
}

// writeExcludes hides the copies. The caller holds their lock.
func (t Target) writeExcludes(ctx context.Context) error {
	hidden, err := t.hiddenCopies()
	if err != nil {
		return err
	}
	if len(hidden) == 0 {
		return cmp.Or(t.keepBesideCopies(site.GitConfigFile, ""), t.keepBesideCopies(excludeFile, ""))
	}
	users, err := t.usersExcludes(ctx)
	if err != nil {
		return err
	}
	return t.exclude(users, hidden)
}

// usersExcludes returns the patterns of the file that rcd's takes the place of.
func (t Target) usersExcludes(ctx context.Context) (string, error) {
	usual := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), "~/.config") + "/git/ignore"
	g, top := git.In(t.Path), t.Path
	if t.Confined() { // the agent could name any file, by a setting or with a symlink
		g, top = t.Outside(), t.SourceRoot()
	}
	path, err := g.Lookup(ctx, "config", "--type=path", "--default="+usual, "--get", "core.excludesFile")
	if !filepath.IsAbs(path) {
		path = filepath.Join(top, path)
	}
	patterns, _ := os.ReadFile(path) // git, too, goes on without a file that it cannot read
	return string(patterns), err
}

func (t Target) exclude(users string, hidden []string) error {
	var text strings.Builder
	text.WriteString(users + excludeHeading)
	for _, path := range hidden {
		text.WriteString("/" + globQuoter.Replace(path) + "\n")
	}
	if err := t.keepBesideCopies(excludeFile, text.String()); err != nil {
		return err
	}
	// The setting holds a full path, which changes when the repository is moved.
	setting := "[core]\n\texcludesFile = \"" + configQuoter.Replace(t.CopiesPath(excludeFile)) + "\"\n"
	return t.keepBesideCopies(site.GitConfigFile, setting)
}

// RevealEdits stops hiding the untracked copies that the session has edited, which makes them its work.
// It runs no git command.
func (t Target) RevealEdits() error {
	if t.InPlace || !disk.Exists(t.CopiesPath(excludeFile)) {
		return nil
	}
	lock, err := t.lockCopies()
	if err != nil {
		return err
	}
	defer lock.Close()
	text, err := os.ReadFile(t.CopiesPath(excludeFile))
	users, _, hides := strings.Cut(string(text), excludeHeading)
	if err != nil || !hides {
		return err
	}
	hidden, err := t.hiddenCopies()
	if err != nil {
		return err
	}
	return t.exclude(users, hidden)
}

// backdate makes a file older than the next index, since git rereads one from the same second.
func (t Target) backdate(path string) (signature, error) {
	earlier := time.Now().Add(-time.Minute)
	err := t.WithFiles(func(files *os.Root) error { return files.Chtimes(path, time.Time{}, earlier) })
	return signatureOf(filepath.Join(t.Path, path)), err
}

// passAsUnchanged has git note each file's present size and times beside the content that it has staged.
// Git then takes the file for unchanged until it is written again. With skip-worktree, by contrast, git
// would hide the session's own edits too, and refuse to merge a new version.
func (t Target) passAsUnchanged(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	const filter = "rcd-staged"
	if err := t.keepBesideCopies(attributesFile, "* filter="+filter+"\n"); err != nil {
		return err
	}
	filtered := func(args ...string) []string {
		return append([]string{
			"-c", "core.attributesFile=" + t.CopiesPath(attributesFile), "-c", "core.hooksPath=" + os.DevNull,
			"-c", "core.fileMode=false", "-c", "core.safecrlf=false", "-c", "filter." + filter + ".required=true",
			"-c", "filter." + filter + ".clean=git cat-file blob :0:%f",
		}, args...)
	}
	// A file that has a filter of the repository's own would be staged with the copy's content.
	answers, err := t.Work().Input(git.JoinNUL(paths)).
		Records(ctx, filtered("check-attr", "-z", "--stdin", "filter")...)
	if err != nil {
		return err
	}
	var passable []string
	for answer := range slices.Chunk(answers, 3) { // path, attribute, value
		if answer[len(answer)-1] == filter {
			passable = append(passable, answer[0])
		}
	}
	pass := filtered("update-index", "-z", "--stdin")
	if err := t.Work().WithShell().Input(git.JoinNUL(passable)).Run(ctx, pass...); err != nil || !t.Confined() {
		return err
	}
	return t.Inside().Input(git.JoinNUL(passable)).Run(ctx, pass...)
}
