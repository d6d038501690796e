package confine

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/base/counter"
	"rcd/internal/base/disk"
	"rcd/internal/cell"
	"rcd/internal/protocol"
	"rcd/internal/session"
	"rcd/internal/worktree"
)

// plan works out a session's cell from the machine as it is now. Nothing in the worktree has a say.
func (c *Cells) plan(r *session.Record) (spec cell.Spec, _ error) {
	if err := c.checkSupport(); err != nil {
		return spec, err
	}
	top, git, err := r.Tree.ShowGit(c.Life.Life)
	if err != nil {
		return spec, err
	}
	return c.planAround(r, top, git, c.Counters)
}

// planAround takes the top of the session's files, and what their repository needs.
func (c *Cells) planAround(
	r *session.Record, top string, git worktree.GitNeeds, counters *counter.Set,
) (spec cell.Spec, _ error) {
	attachments := c.Attachments.Dir(r.ID)
	if err := os.MkdirAll(attachments, 0o700); err != nil {
		return spec, err
	}
	h := c.habitatOf(r)
	if err := h.checkSettings(); err != nil {
		return spec, err
	}
	spec.Layer, _ = r.Tree.Layer()
	own := []string{c.Paths.State, c.Paths.Config, filepath.Dir(spec.Layer.Parent)}
	v := newView(own, []string{h.home, r.Tree.GitDir})
	v.showSystem()
	if err := c.Config.CheckRead(own...); err != nil { // a symlink may have changed since the daemon started
		return spec, protocol.Errorf(protocol.CodeInvalid, "%v", err).
			Fix("on the machine, list only what is needed, and run: rcd restart").Offer(protocol.StepAtMachine)
	}
	for _, path := range c.Config.Read {
		v.showLive(path)
	}
	for _, path := range append(git.Live, attachments) {
		v.showLive(path)
	}
	for _, path := range git.Hooks {
		if !v.tooMuch(disk.RealPath(path)) {
			v.showLive(path) // an overlay would go on showing a hook that has been replaced
		}
		v.showPrograms(path)
	}
	for _, path := range git.Patterns {
		v.copy(path)
	}
	v.write(filepath.Join(h.home, ".gitconfig"), []byte(git.UserSettings))
	h.showAgent(v, agent.Project{Dir: r.Dir, Roots: r.Tree.Roots()})
	h.showToolchains(v)
	h.showCaches(v)
	if program, err := c.Agents.Find(r.Agent); err == nil { // without its agent, a session still runs commands
		for _, word := range program.Command {
			v.showProgram(word)
		}
	}
	// Language servers, and the hooks that rcd copies, take their packages from the user's checkout.
	for _, packages := range []string{"node_modules", ".venv"} {
		if path := filepath.Join(disk.RealPath(r.Workspace), packages); disk.RealPath(path) == path {
			v.show(path) // but not a symlink, which could have been committed
		}
	}

	spec.Worktree, spec.Home, spec.Bubblewrap, spec.Self = top, h.home, c.support.program(), c.Agents.Self
	spec.Mounts, spec.Files = v.finish()
	counters.Add(countUnfollowed, uint64(v.unfollowed))
	spec.Mounts = append(spec.Mounts, cell.Mount{Kind: cell.Link, Path: r.Tree.TrialPath(), Target: spec.Layer.Trial()})
	spec.Logins, spec.Served = h.Logins, r.Ports.All()
	for _, g := range c.grants(h) {
		spec.Hosts = append(spec.Hosts, g.rules...)
	}
	spec.Limits = cell.Limits{
		Processes: c.Config.Processes, Memory: cmp.Or(c.Config.Memory.Bytes, machineMemory()/2),
		Disk: c.Config.Disk.Bytes,
	}
	return spec, nil
}

// Digest returns a text that changes whenever a session's next cell would be given anything else. It leaves out the
// files that the agent rewrites whenever it runs.
func (c *Cells) Digest(r *session.Record) (string, error) {
	top, git, err := r.Tree.ShowGit(c.Life.Life)
	if err != nil {
		return "", err
	}
	spec, err := c.planAround(r, top, git, &counter.Set{}) // no cell comes of it, so nothing is counted
	if err != nil {
		return "", err
	}
	rewritten := c.habitatOf(r).Rewritten
	spec.Files = slices.DeleteFunc(spec.Files, func(f cell.File) bool { return slices.Contains(rewritten, f.Path) })
	sum := sha256.New()
	err = json.NewEncoder(sum).Encode([]any{spec, git.OwnSettings})
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

func machineMemory() int64 {
	const unknown = 16 << 30
	info, _ := os.ReadFile("/proc/meminfo")
	var kib int64
	_, _ = fmt.Sscanf(strings.TrimPrefix(string(info), "MemTotal:"), "%d", &kib)
	return cmp.Or(kib<<10, unknown)
}

// enforcedProcesses is zero for root, whom the kernel exempts.
func enforcedProcesses(limit int) int {
	if os.Geteuid() == 0 {
		return 0
	}
	return limit
}

func existing(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !disk.Exists(path) })
}
