package inventory

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"rcd/internal/base/disk"
	"rcd/internal/base/pattern"
)

// outputNames are those that only compilers, packagers and test runners give their files.
var outputNames = []string{
	"*.o", "*.o.d", "*.class", "*.pdb", "*.gcno", "*.gcda", "*.jar", "*.war", "*.whl", "*.js.map", "*.[cm]js.map",
	"*.css.map", "*.ts.map", "*.js.LICENSE.txt", "*.deps.json", "*.runtimeconfig.json", "asset-manifest.json",
	"CMakeCache.txt", "cmake_install.cmake", "CTestTestfile.cmake", "compile_commands.json", ".ninja_*",
	"lcov.info", "clover.xml", "coverage-final.json",
}

// sourceTypes says, by the end of a file's name, what a compiler makes it from.
var sourceTypes = map[string][]string{
	".js": {".ts", ".tsx", ".jsx"}, ".mjs": {".mts", ".ts"}, ".cjs": {".cts", ".ts"},
	".d.ts": {".ts", ".tsx"}, ".d.mts": {".mts", ".ts"}, ".d.cts": {".cts", ".ts"},
	".css": {".scss", ".sass", ".less"}, ".d": {".c", ".cc", ".cpp"},
}

var (
	// compiledStarts begin ELF, Mach-O, universal and Java, WebAssembly, ar and Windows files.
	compiledStarts = []string{
		"\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe", "\x00asm", "!<arch>\n", "MZ\x90\x00", "MZx\x00",
	}
	generatedNote = pattern.Lazy(`(?im)^\W+.*\bgenerated\b.*\bdo not edit\b`)
	sourceMapNote = pattern.Lazy(`(?m)^/[/*]# sourceMappingURL=`)
	// hashedAsset matches the path of a bundler's script, style or font, or a link to one. Its group is the hash.
	hashedAsset = pattern.Lazy(
		`/(?:assets|static|_astro)/[^"'\s]*?[-.]([\w-]{8}|[0-9a-f]{16,})(?:\.chunk)?\.(?:m?js|css|woff2?|ttf)(?:"|$)`)
	// notAWord tells a hash from the last word of a name that a person chose, and from a date.
	notAWord = pattern.Lazy(`.[A-Z]|\d[a-z]|[a-z]\d`)
)

// sampleSize is how much of each end of a file is read. Tools put their notes there.
const sampleSize = 4 << 10

// An outputJudge tells what a build has made from what a person may have, among the files in shared folders.
// Its paths are relative to root. If unsure, it says no.
type outputJudge struct {
	root      string
	known     *knownFiles
	fromSetup stamps
	// bySize indexes the files that git sees. It is built when it is first needed.
	bySize map[int64][]string
}

// isOutput judges a file that lies somewhere below the shared folder top.
func (j *outputJudge) isOutput(ctx context.Context, top, name string) bool {
	info, err := os.Lstat(filepath.Join(j.root, name))
	switch {
	case err != nil:
		return false
	case !info.Mode().IsRegular() || info.Size() == 0: // it has no content to lose
		return true
	}
	return j.fromSetup[stampOf(j.root, name)] || matchesAny(outputNames, info.Name()) || namesHashedAsset(name) ||
		j.isSourceArchive(name) || j.saysSo(name, info) || j.hasSource(top, name) || j.isCopy(ctx, name, info)
}

func namesHashedAsset(text string) bool {
	return slices.ContainsFunc(hashedAsset().FindAllStringSubmatch(text, -1), func(match []string) bool {
		return notAWord().MatchString(match[1])
	})
}

// isSourceArchive recognises a Python package's archive by the wheel that was built with it.
func (j *outputJudge) isSourceArchive(name string) bool {
	release, isArchive := strings.CutSuffix(name, ".tar.gz")
	return isArchive && disk.Exists(filepath.Join(j.root, release+"-py3-none-any.whl"))
}

// saysSo reports whether a file's content shows that a tool wrote it.
func (j *outputJudge) saysSo(name string, info fs.FileInfo) bool {
	head, tail := sample(filepath.Join(j.root, name), info.Size())
	switch path.Ext(name) {
	case ".js", ".mjs", ".cjs", ".css":
		if sourceMapNote().Match(tail) || isMinified(head) && isMinified(tail) {
			return true
		}
	case ".html":
		if namesHashedAsset(string(head)) || namesHashedAsset(string(tail)) {
			return true
		}
	}
	const noteRoom = 256 // further down, the words may be those that a script of somebody's prints
	isStart := func(start string) bool { return bytes.HasPrefix(head, []byte(start)) }
	return slices.ContainsFunc(compiledStarts, isStart) || isGenerated(head[:min(len(head), noteRoom)])
}

func isGenerated(start []byte) bool {
	return !bytes.HasPrefix(start, []byte("#!")) && generatedNote().Match(start)
}

// isMinified reports whether the lines are on average longer than anybody types them.
func isMinified(text []byte) bool {
	const longLine = 500
	return len(text)/max(1, bytes.Count(text, []byte("\n"))) > longLine
}

// sample returns both ends of a file, or nothing if it cannot be read.
func sample(name string, size int64) (head, tail []byte) {
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0) // it may have been replaced
	if err != nil {
		return nil, nil
	}
	defer func() { _ = file.Close() }()
	head, _ = io.ReadAll(io.NewSectionReader(file, 0, sampleSize))
	tail, _ = io.ReadAll(io.NewSectionReader(file, max(0, size-sampleSize), sampleSize))
	return head, tail
}

// hasSource reports whether git sees what a compiler makes the file from, such as src/a/b.ts for dist/a/b.js.
func (j *outputJudge) hasSource(top, name string) bool {
	below := strings.TrimPrefix(name, top)
	for _, flavour := range []string{"/esm/", "/cjs/", "/types/"} {
		if rest, found := strings.CutPrefix(below, flavour); found {
			below = "/" + rest
		}
	}
	for ending, types := range sourceTypes {
		stem, found := strings.CutSuffix(below, ending)
		if found && slices.ContainsFunc(types, func(ext string) bool { return j.sees(path.Dir(top), stem+ext) }) {
			return true
		}
	}
	return false
}

// sees reports whether git sees a file at that path in the folder project, or in its folder of sources.
func (j *outputJudge) sees(project, name string) bool {
	return slices.ContainsFunc([]string{".", "src", "lib"}, func(sources string) bool {
		return j.known.files[path.Join(project, sources, name)]
	})
}

// isCopy reports whether a file that git sees has the same bytes, as a build copies pictures and resources.
func (j *outputJudge) isCopy(ctx context.Context, name string, info fs.FileInfo) bool {
	j.index()
	const maxCompared = 20 // or many files of one size would each be compared with all the others
	alike := slices.DeleteFunc(slices.Clone(j.bySize[info.Size()]), func(source string) bool {
		return path.Ext(source) != path.Ext(name)
	})
	if len(alike) > maxCompared {
		alike = slices.DeleteFunc(alike, func(source string) bool { return path.Base(source) != info.Name() })
	}
	return slices.ContainsFunc(alike[:min(len(alike), maxCompared)], func(source string) bool {
		return disk.SameBytes(ctx, filepath.Join(j.root, name), filepath.Join(j.root, source))
	})
}

func (j *outputJudge) index() {
	if j.bySize != nil {
		return
	}
	j.bySize = map[int64][]string{}
	for _, name := range slices.Sorted(maps.Keys(j.known.files)) {
		if info, err := os.Lstat(filepath.Join(j.root, name)); err == nil && info.Mode().IsRegular() {
			j.bySize[info.Size()] = append(j.bySize[info.Size()], name)
		}
	}
}
