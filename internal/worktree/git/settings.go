package git

import (
	"context"
	"slices"
	"strings"
)

// A Setting is one line of git's configuration.
type Setting struct {
	// Scope is system, global, local, worktree or command. File is empty for one that is in no file.
	Scope, File string
	// Key is in lower case, but for a subsection.
	Key, Value string
}

// Settings lists all that are in force, the weakest first.
func (g Command) Settings(ctx context.Context) ([]Setting, error) {
	records, err := g.Records(ctx, "config", "--list", "-z", "--show-scope", "--show-origin")
	if err != nil {
		return nil, err
	}
	var settings []Setting
	for fields := range slices.Chunk(records, 3) {
		if len(fields) < 3 {
			return nil, Unreadable(fields[0])
		}
		s := Setting{Scope: fields[0]}
		if file, inFile := strings.CutPrefix(fields[1], "file:"); inFile {
			s.File = file
		}
		var valued bool
		s.Key, s.Value, valued = strings.Cut(fields[2], "\n")
		if !valued {
			s.Value = "true"
		}
		settings = append(settings, s)
	}
	return settings, nil
}

// Parts splits a key such as filter.lfs.clean. The subsection is empty if there is none.
func (s Setting) Parts() (section, subsection, name string) {
	section, rest, _ := strings.Cut(s.Key, ".")
	last := strings.LastIndexByte(rest, '.')
	return section, rest[:max(0, last)], rest[last+1:]
}

var settingQuoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// Text returns the setting as a configuration file has it, with its section's heading.
func (s Setting) Text() string {
	heading, subsection, name := s.Parts()
	if subsection != "" {
		heading += ` "` + settingQuoter.Replace(subsection) + `"`
	}
	return "[" + heading + "]\n\t" + name + ` = "` + settingQuoter.Replace(s.Value) + "\"\n"
}
