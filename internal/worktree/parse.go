package worktree

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"rcd/internal/plain"
	"rcd/internal/protocol"
)

// The parsers of git's output refuse what they cannot read, since a path that
// was skipped could be overwritten with no copy kept.

func unreadable(record string) error {
	Counters.Inc("git_output_unreadable")
	return protocol.Errorf(protocol.CodeFailed, "git printed %q, which rcd cannot read", plain.Head(record, maxLabel)).
		Fix("check that git on rcd's PATH is git itself, and update rcd")
}

// fields splits a record at spaces into n fields, of which the last takes the rest. None may be empty.
func fields(record string, n int) []string {
	if f := strings.SplitN(record, " ", n); len(f) == n && !slices.Contains(f, "") {
		return f
	}
	return nil
}

// parseStatus reads git status --porcelain=v2 -z --no-renames.
func parseStatus(out string) ([]dirtyPath, error) {
	var dirty []dirtyPath
	for _, record := range splitNUL(out) {
		kind, rest, _ := strings.Cut(record, " ")
		var d dirtyPath
		switch kind {
		case "#":
			continue
		case "?":
			path, nested := strings.CutSuffix(rest, "/")
			d = dirtyPath{path: path, edited: !nested, untracked: true, nested: nested}
		case "1": // XY submodule mode mode mode id id path
			if f := fields(rest, 8); f != nil && len(f[0]) == 2 && len(f[1]) == 4 {
				index, disk, submodule := f[0][0], f[0][1], f[1]
				d = dirtyPath{path: f[7], staged: index != '.', missing: disk == 'D'}
				d.edited = disk != '.' && !d.missing && (disk != 'M' || !strings.HasPrefix(submodule, "S."))
				d.dirtyInside = submodule[0] == 'S' && submodule[2:] != ".."
			}
		case "u": // XY submodule mode mode mode mode id id id path
			if f := fields(rest, 10); f != nil {
				missing := f[5] == absentMode
				d = dirtyPath{path: f[9], unmerged: true, edited: !missing, missing: missing}
			}
		}
		if d.path == "" {
			return nil, unreadable(record)
		}
		dirty = append(dirty, d)
	}
	return dirty, nil
}

// parseChanges reads git diff-tree -z --raw, which --numstat may follow.
func parseChanges(out string) ([]change, error) {
	records := splitNUL(out)
	var changes []change
	for len(records) > 0 && strings.HasPrefix(records[0], ":") { // :mode mode id id status, then one path or two
		f, last := fields(records[0][1:], 5), 1
		if f != nil && f[4][0] == 'R' {
			last = 2
		}
		if f == nil || last >= len(records) || records[1] == "" || records[last] == "" {
			return nil, unreadable(records[0])
		}
		changes = append(changes, change{from: entry{f[0], f[2], records[1]}, to: entry{f[1], f[3], records[last]}})
		records = records[last+1:]
	}
	for i := 0; len(records) > 0; i++ { // the counts in the same order, each with its path or followed by two
		f, taken := strings.SplitN(records[0], "\t", 3), 1
		if f[len(f)-1] == "" {
			taken = 3
		}
		if len(f) != 3 || i == len(changes) || taken > len(records) {
			return nil, unreadable(records[0])
		}
		c := &changes[i]
		c.binary = f[0] == "-"
		c.added, _ = strconv.Atoi(f[0])
		c.deleted, _ = strconv.Atoi(f[1])
		records = records[taken:]
	}
	return changes, nil
}

// parseEntries reads git ls-files -z --stage: "mode id stage\tpath".
func parseEntries(out string) ([]entry, error) {
	var entries []entry
	for _, record := range splitNUL(out) {
		header, path, _ := strings.Cut(record, "\t")
		f := fields(header, 3)
		if f == nil || path == "" {
			return nil, unreadable(record)
		}
		entries = append(entries, entry{f[0], f[1], path})
	}
	return entries, nil
}

const checkpointFormat = "--format=%(refname:lstrip=-1) %(tree) %(committerdate:unix) %(subject)"

// parseCheckpoints reads git for-each-ref in checkpointFormat, and sorts by number.
func parseCheckpoints(out string) ([]checkpoint, error) {
	var list []checkpoint
	for line := range strings.Lines(out) {
		f := fields(strings.TrimSuffix(line, "\n"), 4)
		if f == nil {
			return nil, unreadable(line)
		}
		number, _ := strconv.Atoi(f[0])
		seconds, err := strconv.ParseInt(f[2], 10, 64)
		if err != nil || number < 1 {
			return nil, unreadable(line)
		}
		kind, label, _ := strings.Cut(f[3], ":")
		list = append(list, checkpoint{protocol.Checkpoint{
			Number: number, Kind: protocol.CheckpointKind(kind), At: time.Unix(seconds, 0), Label: strings.TrimSpace(label),
		}, f[1]})
	}
	slices.SortFunc(list, func(a, b checkpoint) int { return a.Number - b.Number })
	return list, nil
}
