package lsp

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// maxIndirect bounds the files that are checked because they import an importer.
const maxIndirect = 20

// dependents returns the files that may import those given: every one that
// names them, and the nearest of those further away. Most servers say nothing
// of a file unless they are asked.
func (f *folder) dependents(paths []string, source func(string) bool) (found []string) {
	seen, candidates := set{}, slices.Sorted(maps.Keys(f.files))
	for _, path := range paths {
		seen[path] = true
	}
	for room := len(candidates); len(paths) > 0; {
		names := set{}
		for _, path := range paths {
			for _, name := range moduleNames(path) {
				names[name] = true
			}
		}
		direct := len(found) == 0
		paths = nil
		for _, path := range candidates {
			if room > 0 && !seen[path] && source(path) && slices.ContainsFunc(f.importsOf(path), func(word string) bool { return names[word] }) {
				seen[path], paths, room = true, append(paths, path), room-1
			}
		}
		if found = append(found, paths...); direct {
			room = maxIndirect
		}
	}
	return found
}

// moduleNames returns the words by which an import would name a file.
func moduleNames(path string) []string {
	stem, _, _ := strings.Cut(strings.TrimLeft(filepath.Base(path), "."), ".")
	if stem == "index" || stem == "__init__" || stem == "mod" || stem == "lib" {
		return []string{stem, filepath.Base(filepath.Dir(path))}
	}
	return []string{stem}
}

func (f *folder) importsOf(path string) []string {
	entry := f.files[path]
	if entry.imports == nil {
		text, _ := f.read(path) // a file that cannot be read imports nothing
		entry.imports = importWords(text, filepath.Base(filepath.Dir(path)))
	}
	return entry.imports
}

// importWords returns the words of the lines that look like imports, with the
// file's own folder, which a relative import need not spell.
func importWords(text, folder string) []string {
	keywords := []string{"import", "from", "require", "include", "use", "mod"}
	found, continued := set{folder: true}, false
	for line := range strings.Lines(text) {
		if !continued && !slices.ContainsFunc(keywords, func(keyword string) bool { return strings.Contains(line, keyword) }) {
			continue
		}
		words := strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"'/.,:;(){}<>#=`+"`", r) })
		if !continued && !slices.ContainsFunc(words, func(word string) bool { return slices.Contains(keywords, word) }) {
			continue
		}
		// A quoted path's last part may hold spaces.
		for quoted := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(`"'/.`, r) }) {
			if strings.Contains(quoted, " ") && quoted == strings.TrimSpace(quoted) {
				words = append(words, quoted)
			}
		}
		for _, word := range words {
			found[strings.Clone(word)] = true
		}
		continued = (continued || strings.Contains(line, "import (")) && !strings.Contains(line, ")")
	}
	return slices.Collect(maps.Keys(found))
}
