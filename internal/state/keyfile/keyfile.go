// Package keyfile reads and writes private files of NAME=value lines.
package keyfile

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"rcd/internal/base/pattern"
	"rcd/internal/base/plain"
	"rcd/internal/state/statefile"
)

var (
	assignment = pattern.Lazy(`^(?:export\s+)?([A-Za-z_]\w*)\s*=([^\x00]*)$`)
	commented  = pattern.Lazy(`^\s*?(|"[^"]*"|'[^']*'|[^"'\s].*?)\s+#`)
)

// Read returns the file's variables, or none if it does not exist. A value is the
// rest of its line, less a comment and one pair of quotes; nothing in it is expanded.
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
		name, value, err := parse(line)
		if err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", path, i+1, err)
		} else if name != "" {
			vars[name] = value
		}
	}
	return vars, nil
}

// parse returns no name for a blank line or a comment.
func parse(line string) (name, value string, _ error) {
	line = strings.TrimSpace(line)
	if strings.ContainsAny(line, "\r\n") {
		return "", "", errors.New("a carriage return is inside it; save the file with LF or CRLF line ends")
	} else if line == "" || line[0] == '#' {
		return "", "", nil
	}
	match := assignment().FindStringSubmatch(line)
	if match == nil {
		return "", "", errors.New("expected NAME=value")
	}
	name, value = match[1], match[2]
	if before := commented().FindStringSubmatch(value); before != nil {
		value = before[1]
	}
	value = strings.TrimSpace(value)
	if n := len(value); n >= 2 && value[0] == value[n-1] && (value[0] == '"' || value[0] == '\'') {
		return name, value[1 : n-1], nil
	} else if strings.IndexAny(value, `"'“‘`) == 0 {
		return "", "", errors.New("the value's quotes are not a straight pair")
	}
	return name, value, nil
}

// Line returns the line that sets a variable, if one can.
func Line(name, value string) (string, error) {
	line := name + "='" + value + "'"
	if _, read, err := parse(line); err != nil || read != value {
		return "", fmt.Errorf("the value of %s has a line break, or a quote before a #, so it cannot be saved", name)
	}
	return line + "\n", nil
}

// Write replaces the file with vars.
func Write(path string, vars map[string]string) error {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		line, err := Line(name, vars[name])
		if err != nil {
			return err
		}
		text.WriteString(line)
	}
	return statefile.Write(path, []byte(text.String()))
}
