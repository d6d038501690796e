package ide

import (
	"path/filepath"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// maxPath is the longest path that Linux opens.
const maxPath = 4096

// realPath resolves the links in as much of a path as exists.
func realPath(path string) string {
	path = filepath.Clean(path)
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return path
}

// below returns the way from top to path, comparing whole names in either Unicode form.
func below(path, top string) (rest string, inside bool) {
	split := func(path string) []string { return strings.FieldsFunc(path, func(r rune) bool { return r == '/' }) }
	names, tops := split(path), split(top)
	if top == "" || len(names) < len(tops) {
		return "", false
	}
	for i, name := range tops {
		if norm.NFC.String(name) != norm.NFC.String(names[i]) {
			return "", false
		}
	}
	return strings.Join(names[len(tops):], "/"), true
}

func within(path, top string) bool {
	_, inside := below(path, top)
	return inside
}
