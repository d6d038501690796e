package copies

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"rcd/internal/base/pattern"
	"rcd/internal/base/plain"
)

// This file finds what an agent's settings and instructions name elsewhere in the checkout. It takes
// only programs and Markdown, since a hook also names the secrets that it protects, such as .env.

// maxScanned is the size of the largest file that is searched for names. A larger script is a bundle.
const maxScanned = 1 << 20

var (
	// namingKeys are the keys, in any of the agents' settings, whose values name something to run or to read.
	namingKeys = []string{
		"command", "args", "plugin", "apiKeyHelper", "instructions", "model_instructions_file", "fileName",
	}
	scriptEndings = []string{".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".jq"}

	bareWord   = pattern.Lazy("[^\\s\"'`;&|<>()=,]+")
	quotedWord = pattern.Lazy(`"[^"\n]+"|'[^'\n]+'`)
	// baseFolder matches the "$CLAUDE_PROJECT_DIR/" or "$(dirname $0)/" that a path begins with.
	baseFolder = pattern.Lazy(`^(.*(\$\w+|[)}]))?/`)
	importLine = pattern.Lazy(`(?:^|\s)@(\S+\.md)\b`)
)

// scan returns the text of a file that has not been searched yet, or else nothing.
func (g *gathering) scan(path string) []byte {
	from := filepath.Join(g.top, path)
	info, err := os.Stat(from)
	if g.scanned[path] || g.err != nil || err != nil || !info.Mode().IsRegular() || info.Size() > maxScanned {
		return nil
	}
	g.scanned[path] = true
	text, err := plain.ReadFile(from)
	g.err = err
	return text
}

// addImports collects the files that an instruction file takes in with "@path".
func (g *gathering) addImports(path string) {
	for _, match := range importLine().FindAllSubmatch(g.scan(path), -1) {
		if imported := filepath.Join(filepath.Dir(path), string(match[1])); filepath.IsLocal(imported) {
			g.add(imported, false)
			g.addImports(imported)
		}
	}
}

// addNamedBy collects what a settings file names, with paths taken from any of the folders in bases.
// A file that cannot be parsed names nothing, since the agent cannot use it either.
func (g *gathering) addNamedBy(settings string, bases []string) {
	text := g.scan(settings)
	var value any
	if filepath.Ext(settings) == ".toml" {
		_ = toml.Unmarshal(text, &value)
	} else if strict, err := hujson.Standardize(append(text, '\n')); err == nil { // some agents allow comments
		_ = json.Unmarshal(strict, &value)
	}
	bases = append(slices.Clip(bases), filepath.Dir(settings))
	eachString(value, nil, func(keys []string, text string) {
		if len(keys) == 0 || !slices.Contains(namingKeys, keys[len(keys)-1]) {
			return
		}
		// A hook's script must be the checkout's. An MCP server may be the very code that the session works on.
		isHook := keys[0] == "hooks"
		for _, path := range g.filesAmong(append(wordsOf(text), text), bases) {
			switch {
			case keys[0] == "instructions":
				g.add(path, true)
			case filepath.Ext(path) == ".md":
				g.add(path, false)
			case g.isProgram(path) && isHook:
				g.add(path, true)
				g.addHelpers(path, bases)
			case g.isProgram(path):
				g.add(path, false)
			}
		}
	})
}

// addHelpers collects the programs and modules that a hook's script names, and theirs in turn.
func (g *gathering) addHelpers(script string, bases []string) {
	words, ending := wordsOf(string(g.scan(script))), filepath.Ext(script)
	for _, word := range words { // an import leaves the ending out, and Python's has dots for slashes
		words = append(words, word+ending, strings.ReplaceAll(word, ".", "/")+ending)
	}
	for _, path := range g.filesAmong(words, append(slices.Clip(bases), filepath.Dir(script))) {
		if g.isProgram(path) {
			g.add(path, false)
			g.addHelpers(path, bases)
		}
	}
}

// eachString visits the strings in decoded settings, each with the keys that lead to it.
func eachString(value any, keys []string, visit func(keys []string, text string)) {
	switch value := value.(type) {
	case string:
		visit(keys, value)
	case []any:
		for _, element := range value {
			eachString(element, keys, visit)
		}
	case map[string]any:
		for key, member := range value {
			eachString(member, append(slices.Clip(keys), key), visit)
		}
	}
}

// wordsOf returns the parts of a command or script that could be relative paths.
func wordsOf(text string) []string {
	words := slices.Concat(bareWord().FindAllString(text, -1), quotedWord().FindAllString(text, -1))
	for i, word := range words {
		words[i] = baseFolder().ReplaceAllString(strings.Trim(word, `"'`), "")
	}
	return words
}

// filesAmong returns the files that the words name. Installed packages are left to the workspace's setup.
func (g *gathering) filesAmong(words, bases []string) (paths []string) {
	isPackages := func(name string) bool { return slices.Contains(packageFolders, name) }
	for _, word := range slices.Compact(slices.Sorted(slices.Values(words))) {
		for _, base := range bases {
			for _, path := range g.expand(filepath.Join(base, word)) {
				if g.hasFile(path) && !slices.ContainsFunc(strings.Split(path, "/"), isPackages) {
					paths = append(paths, path)
				}
			}
		}
	}
	return paths
}

// expand returns a path inside the checkout, or the matches of a pattern such as "rules/*.md".
func (g *gathering) expand(path string) []string {
	switch {
	case !filepath.IsLocal(path):
		return nil
	case strings.Contains(path, "*") && filepath.Ext(path) == ".md":
		matches, _ := fs.Glob(os.DirFS(g.top), path) // a bad pattern matches nothing
		return matches
	}
	return []string{path}
}

func (g *gathering) isProgram(path string) bool {
	if slices.Contains(scriptEndings, filepath.Ext(path)) {
		return true
	}
	// Some file systems mark every file as executable, .env among them.
	info, err := os.Stat(filepath.Join(g.top, path))
	return err == nil && isExecutable(info) && !strings.HasPrefix(info.Name(), ".")
}
