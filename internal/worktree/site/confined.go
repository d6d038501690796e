package site

import (
	"cmp"
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"rcd/internal/base/disk"
	"rcd/internal/base/pattern"
	"rcd/internal/cell/layer"
	"rcd/internal/protocol"
	"rcd/internal/worktree/git"
)

// A confined worktree has two repositories. The session's processes see a private one, and so does any git that is
// simply started in its folders, since that runs in the sandbox. Work uses the real one, from inside a fence.

// Layer returns the session's private folders, if it is confined.
func (s Site) Layer() (layer.Layer, bool) { return layer.Spelled(s.Path) }

// Confined reports whether the session is.
func (s Site) Confined() bool {
	_, confined := s.Layer()
	return confined
}

// Inside runs git in a confined session's sandbox, on its private repository. Whatever it prints is the agent's word.
func (s Site) Inside() git.Command { return git.In(s.Path).With(s.Marker()) }

// Outside is Work for a command that needs the user's keys or the network, and none of the session's files.
func (s Site) Outside() git.Command {
	if !s.Confined() {
		return s.Work()
	}
	admin := filepath.Dir(s.IndexPath())
	return git.In(admin).With("GIT_DIR="+admin, s.Marker())
}

// Fence returns g, ready to work on the session's files even if those are confined.
func (s Site) Fence(g git.Command) git.Command {
	if !s.Confined() {
		return g
	}
	return g.Fenced(s.bounds)
}

// CommonDir returns the real repository of a worktree, whose GitDir need not be set.
func (s Site) CommonDir() string { return filepath.Dir(filepath.Dir(filepath.Dir(s.IndexPath()))) }

// trustedFilter matches the commands of the filters that take no program or address from the files that they filter.
var trustedFilter = pattern.Lazy(`^"?(?:/[^" ]*/)?(git-lfs|git-crypt)"? [a-z -]+(%f)?( --key-name=[\w-]+)?$`)

func (s Site) bounds(ctx context.Context) (git.Bounds, error) {
	settings, err := s.Settings(ctx)
	if err != nil {
		return git.Bounds{}, err
	}
	l, _ := s.Layer()
	common := s.CommonDir()
	b := git.Bounds{
		Files: s.Path, Own: []string{common, s.Store}, Write: []string{filepath.Join(common, "lfs")},
		Read: slices.Concat(SettingFiles(settings), s.Borrowed(), []string{l.Git()}),
		// A .lfsconfig among the files could name any server.
		Settings: []string{"lfs.url=file:///nonexistent"},
	}
	for _, setting := range settings {
		section, driver, name := setting.Parts()
		trusted := trustedFilter().FindStringSubmatch(setting.Value)
		switch {
		case section == "merge" && name == "driver":
			b.Settings = append(b.Settings, setting.Key+"=exit 1") // a conflict, which goes to the agent
			b.Shell = true
		case section != "filter" || name == "required":
		case trusted != nil && usesFilter(common, trusted[1]):
			program, _ := exec.LookPath(strings.Trim(strings.Fields(setting.Value)[0], `"`))
			b.Helpers = append(b.Helpers, program)
			b.Shell = true
		default:
			b.Settings = append(b.Settings, setting.Key+"=", "filter."+driver+".required=false")
		}
	}
	return b, nil
}

// usesFilter goes by the folder that each keeps, since Git LFS is set up for all of a user's repositories at once.
func usesFilter(common, program string) bool {
	folder := map[string]string{"git-lfs": "lfs/objects", "git-crypt": "git-crypt"}[program]
	return disk.Exists(filepath.Join(common, folder))
}

// Borrowed lists the other repositories' folders of objects that the real one reads.
func (s Site) Borrowed() (folders []string) {
	const deepest = 5 // as in git
	lenders := []string{filepath.Join(s.CommonDir(), "objects")}
	for i := 0; i < len(lenders) && i <= deepest; i++ {
		listed, _ := os.ReadFile(filepath.Join(lenders[i], "info", "alternates")) // most have none
		for line := range strings.Lines(string(listed)) {
			if path := strings.TrimSpace(line); path != "" && path[0] != '#' {
				lenders = append(lenders, fromFolder(lenders[i], path))
			}
		}
	}
	return lenders[1:]
}

func fromFolder(folder, path string) string {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}

// SettingFiles lists the files that git reads its settings from, or would if they were there.
func SettingFiles(settings []git.Setting) []string {
	files := append(PatternFiles(settings), fromFolder("", "~/.gitconfig"), userFile("config"))
	for _, s := range settings {
		files = append(files, s.File)
		if section, _, name := s.Parts(); strings.HasPrefix(section, "include") && name == "path" {
			files = append(files, fromFolder(filepath.Dir(s.File), s.Value))
		}
	}
	slices.Sort(files)
	return slices.DeleteFunc(slices.Compact(files), func(path string) bool { return !filepath.IsAbs(path) })
}

// PatternFiles lists the user's own files of ignore patterns and of attributes.
func PatternFiles(settings []git.Setting) []string {
	files := []string{userFile("ignore"), userFile("attributes")}
	for _, s := range settings {
		path := fromFolder("", s.Value)
		if (s.Key == "core.excludesfile" || s.Key == "core.attributesfile") && filepath.IsAbs(path) {
			files = append(files, path)
		}
	}
	return files
}

func userFile(name string) string {
	return fromFolder("", filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), "~/.config"), "git", name))
}

// settingsLife lets the commands of one operation share one reading.
const settingsLife = 2 * time.Second

type reading struct {
	settings []git.Setting
	at       time.Time
}

var lately struct {
	sync.Mutex
	readings map[string]reading
}

// Settings returns what git's configuration says for a confined worktree, outside its sandbox.
func (s Site) Settings(ctx context.Context) ([]git.Setting, error) {
	lately.Lock()
	maps.DeleteFunc(lately.readings, func(_ string, r reading) bool { return time.Since(r.at) > settingsLife })
	last, fresh := lately.readings[s.IndexPath()]
	lately.Unlock()
	if fresh {
		return last.settings, nil
	}
	return s.ReadSettings(ctx)
}

// ReadSettings is Settings for a result that will outlast the operation, and so must not be a moment old.
func (s Site) ReadSettings(ctx context.Context) ([]git.Setting, error) {
	if info, err := os.Lstat(filepath.Join(s.Path, ".git")); err != nil || !info.Mode().IsRegular() {
		return nil, cmp.Or(s.CheckFiles(), error(errNoLink(s)))
	}
	settings, err := s.Outside().Settings(ctx)
	if err != nil {
		return nil, err
	}
	lately.Lock()
	defer lately.Unlock()
	if lately.readings == nil {
		lately.readings = map[string]reading{}
	}
	lately.readings[s.IndexPath()] = reading{settings, time.Now()}
	return settings, nil
}

func errNoLink(s Site) *protocol.Error {
	return protocol.Errorf(protocol.CodeConflict, "%s/.git is not the file that rcd made", s.Path).
		Fix("move it away, then run: rcd restore %s", filepath.Base(s.Path)).Offer(protocol.StepAtMachine)
}
