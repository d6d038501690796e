// Package keyfile reads and writes private files of NAME=value lines.
package keyfile

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"rcd/internal/plain"
	"rcd/internal/statefile"
)

var assignment = regexp.MustCompile(`^(?:export\s+)?([A-Za-z_]\w*)\s*=\s*([^\x00]*)$`)

// Read returns the file's variables, or none if it does not exist. A value is
// the rest of its line, less one pair of quotes; nothing in it is expanded.
// Errors never quote the file, which holds secrets.
func Read(path string) (map[string]string, error) {
	vars := map[string]string{}
	if err := statefile.CheckPrivate(path); errors.Is(err, fs.ErrNotExist) {
		return vars, nil
	} else if err != nil {
		return nil, err
	}
	text, err := plain.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for i, line := range strings.Split(string(text), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		match := assignment.FindStringSubmatch(line)
		if match == nil || strings.Contains(line, "\r") {
			return nil, fmt.Errorf("%s, line %d: expected NAME=value", path, i+1)
		}
		value := match[2]
		if n := len(value); n >= 2 && value[0] == value[n-1] && (value[0] == '"' || value[0] == '\'') {
			value = value[1 : n-1]
		}
		vars[match[1]] = value
	}
	return vars, nil
}

// Write replaces the file with vars.
func Write(path string, vars map[string]string) error {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		if strings.ContainsAny(vars[name], "\r\n") {
			return fmt.Errorf("the value of %s has a line break", name)
		}
		fmt.Fprintf(&text, "%s='%s'\n", name, vars[name])
	}
	return statefile.Write(path, []byte(text.String()))
}
