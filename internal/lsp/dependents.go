package lsp

import (
	"hash/crc32"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// An importIndex finds the files whose imports hold a word. It is built when it is first
// asked, and keeps only hashes of words, since a collision costs no more than a needless check.
type importIndex struct {
	byWord map[uint32][]*importer
	byPath map[string]*importer
	// outdated holds the files that have changed since they were indexed.
	outdated set
}

type importer struct {
	path  string
	words []uint32
}

func hashOf(text string) uint32 { return crc32.ChecksumIEEE([]byte(text)) }

func (x *importIndex) outdate(changes map[string]int) {
	if x.byPath != nil {
		for path := range changes {
			x.outdated[path] = true
		}
	}
}

func (x *importIndex) update(s *sources) {
	paths := maps.Keys(x.outdated)
	if x.byPath == nil {
		x.byWord, x.byPath, paths = map[uint32][]*importer{}, map[string]*importer{}, maps.Keys(s.files)
	}
	affected := map[uint32]bool{}
	for path := range paths {
		if before := x.byPath[path]; before != nil {
			for _, word := range before.words {
				affected[word] = true
			}
			before.words = nil
			delete(x.byPath, path)
		}
		if s.has(path) {
			x.add(path, s.folder)
		}
	}
	for word := range affected {
		x.byWord[word] = slices.DeleteFunc(x.byWord[word], func(i *importer) bool { return i.words == nil })
		if len(x.byWord[word]) == 0 {
			delete(x.byWord, word)
		}
	}
	x.outdated = set{}
}

func (x *importIndex) add(path string, f folder) {
	text, _ := f.read(path) // a file that cannot be read imports nothing
	entry := &importer{path: path}
	for word := range importWords(text, filepath.Base(filepath.Dir(path))) {
		hash := hashOf(word)
		entry.words = append(entry.words, hash)
		x.byWord[hash] = append(x.byWord[hash], entry)
	}
	x.byPath[path] = entry
}

// dependents returns the files that may import those given: every one that names them, and then those further away,
// nearest first. Most servers say nothing of a file unless they are asked.
func (c *client) dependents(paths []string) (direct, further []string) {
	direct, importers := c.importers(paths)
	for next := importers(direct); len(next) > 0; next = importers(next) {
		further = append(further, next...)
	}
	return direct, further
}

// importers returns the files that name those given, and a function that does the same and repeats no file.
func (c *client) importers(paths []string) (direct []string, next func([]string) []string) {
	c.imports.update(c.sources)
	seen, lookedUp := set{}, set{}
	for _, path := range paths {
		seen[path] = true
	}
	next = func(paths []string) (found []string) {
		for _, path := range paths {
			for _, name := range moduleNames(path) {
				if lookedUp[name] {
					continue
				}
				lookedUp[name] = true
				for _, i := range c.imports.byWord[hashOf(name)] {
					if !seen[i.path] && c.handles(i.path) {
						seen[i.path] = true
						found = append(found, i.path)
					}
				}
			}
		}
		slices.Sort(found)
		return found
	}
	return next(paths), next
}

// moduleNames returns the words by which an import would name a file.
func moduleNames(path string) []string {
	stem, _, _ := strings.Cut(strings.TrimLeft(filepath.Base(path), "."), ".")
	if stem == "index" || stem == "__init__" || stem == "mod" || stem == "lib" {
		return []string{stem, filepath.Base(filepath.Dir(path))}
	}
	return []string{stem}
}

// importWords returns the words of the lines that look like imports, with the
// file's own folder, which a relative import need not spell.
func importWords(text, folder string) set {
	keywords := []string{"import", "from", "require", "include", "use", "mod"}
	found, continued := set{folder: true}, false
	isKeyword := func(word string) bool { return slices.Contains(keywords, word) }
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"'/.,:;(){}<>#=`+"`", r) }
	for line := range strings.Lines(text) {
		inLine := func(keyword string) bool { return strings.Contains(line, keyword) }
		if !continued && !slices.ContainsFunc(keywords, inLine) {
			continue
		}
		words := strings.FieldsFunc(line, isSeparator)
		if !continued && !slices.ContainsFunc(words, isKeyword) {
			continue
		}
		// A quoted path's last part may hold spaces.
		for quoted := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(`"'/.`, r) }) {
			if strings.Contains(quoted, " ") && quoted == strings.TrimSpace(quoted) {
				words = append(words, quoted)
			}
		}
		for _, word := range words {
			found[word] = true
		}
		continued = (continued || strings.Contains(line, "import (")) && !strings.Contains(line, ")")
	}
	return found
}
