package inventory

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// toolFolders have names that only tools use, for what they can fetch or make again. docs/review.md has this list.
var toolFolders = []string{
	// Dependencies.
	"node_modules", "bower_components", ".pnpm-store", ".venv", ".tox", ".nox", ".eggs", "*.egg-info", "Pods", "_deps",
	"elm-stuff", ".dart_tool",
	// Caches.
	".cache", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".gradle", ".turbo",
	".parcel-cache", ".vite", ".angular", ".zig-cache", ".nyc_output",
	// Build output.
	"_build", "dist-newstyle", "htmlcov", ".next", ".nuxt", ".svelte-kit", ".astro", ".docusaurus", ".stack-work",
	"zig-out", "DerivedData",
}

// sharedFolders have names that people use too, or are places where people run what they have built. So each file in
// them needs evidence of its own. Names that mostly hold data, such as tmp, data and log, do not belong here.
// docs/review.md has this list.
var sharedFolders = []string{
	"bin", "out", "build", ".build", "dist", "target", "obj", "coverage", ".output", "cmake-build-*",
	"vendor", "deps", "venv",
}

// cloneFolders are the shared folders into which package managers clone repositories.
var cloneFolders = []string{"vendor", "deps", "venv", ".build"}

// toolParts are the ends of the paths of folders that a tool keeps for itself inside a shared one.
var toolParts = []string{
	"CMakeFiles", ".cmake/api", "meson-private", "meson-info", "meson-logs", // CMake and Meson
	"target/classes", "target/test-classes", "target/maven-*", "target/generated-*sources", "target/surefire-reports",
	"build/classes", "build/intermediates", "build/generated", "build/kotlin", "build/test-results", // Gradle
	"build/reports/tests", "build/reports/problems", "build/tmp/compile*", "build/tmp/jar", "build/tmp/test",
	"vendor/bundle", "_next", "_app/immutable", "lcov-report", "doctrees",
}

// toolMarks are the ends of the paths of files by which a tool shows that it has made their folder, and all in it.
var toolMarks = []string{
	"CACHEDIR.TAG", "venv/pyvenv.cfg", "vendor/modules.txt", "vendor/autoload.php", "deps/*/hex_metadata.config",
	"obj/project.assets.json", ".output/nitro.json", ".build/workspace-state.json", "coverage/block-navigation.js",
	"html/.buildinfo",
}

// disposableFiles are caches that tools leave beside the sources.
var disposableFiles = []string{".DS_Store", ".eslintcache", "*.tsbuildinfo", "*.pyc"}

// placeholders are tracked only to make git keep a folder, so they do not make it one of the project's own.
var placeholders = []string{".gitkeep", ".keep", ".gitignore"}

// isToolsOwn reports whether a folder that is a shared one, or lies in one, is wholly a tool's.
func isToolsOwn(folder string, entries []fs.DirEntry) bool {
	return endsInAny(toolParts, folder) || slices.ContainsFunc(toolMarks, func(mark string) bool {
		name := path.Base(mark)
		return hasEntry(entries, name) && endsIn(mark, path.Join(folder, name))
	})
}

func endsInAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return endsIn(pattern, name) })
}

// endsIn matches a pattern against as many of a path's last parts as it has itself.
func endsIn(pattern, name string) bool {
	parts := strings.Split(name, "/")
	ending := parts[max(0, len(parts)-strings.Count(pattern, "/")-1):]
	matched, _ := path.Match(pattern, strings.Join(ending, "/")) // fails only for a bad pattern
	return matched
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // fails only for a bad pattern
		return matched
	})
}
