package inventory

import (
	"path"
	"slices"
)

// disposableFolders are those that tools fill with dependencies, caches and build output, and can fill again.
// Names that as often hold data, such as tmp, data, log and env, do not belong here. docs/review.md has this list.
var disposableFolders = []string{
	// Dependencies.
	"node_modules", "bower_components", ".pnpm-store", "vendor", ".venv", "venv", ".tox", ".nox", ".eggs",
	"*.egg-info", "Pods", "deps", "_deps", "elm-stuff", ".dart_tool",
	// Caches.
	".cache", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".gradle", ".turbo",
	".parcel-cache", ".vite", ".angular", ".zig-cache", ".nyc_output",
	// Build output.
	"build", "_build", ".build", "dist", "dist-newstyle", "out", "target", "bin", "obj", "coverage", "htmlcov",
	".next", ".nuxt", ".output", ".svelte-kit", ".astro", ".docusaurus", ".stack-work", "zig-out", "DerivedData",
	"cmake-build-*",
}

// disposableFiles are caches that tools leave beside the sources.
var disposableFiles = []string{".DS_Store", ".eslintcache", "*.tsbuildinfo", "*.pyc"}

// placeholders are tracked only to make git keep a folder, so they do not make it one of the project's own.
var placeholders = []string{".gitkeep", ".keep", ".gitignore"}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // fails only for a bad pattern
		return matched
	})
}
