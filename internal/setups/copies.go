package setups

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"rcd/internal/base/disk"
	"rcd/internal/base/pattern"
)

// projectFiles are the settings that a project's tools read from its folder, and that people keep out of git.
var projectFiles = []string{
	".npmrc", ".yarnrc", ".yarnrc.yml", ".nvmrc", ".node-version", ".dev.vars",
	".python-version", "uv.toml", "poetry.toml",
	".bundle/config", ".ruby-version", "config/database.yml",
	"config/credentials/development.key", "config/credentials/test.key",
	"auth.json", ".tool-versions",
}

// envFile matches the environments for development and tests. Those of deployments are never suggested, and nor is
// Rails' master.key, which opens production's credentials.
var envFile = pattern.Lazy(`^\.env(\.(dev|development|test|testing))?(\.local)?$`)

// addCopies suggests ignored settings. It leaves installed packages to the command, since they hold absolute paths.
func (s *survey) addCopies(ctx context.Context) error {
	if s.HasIncludeFile() {
		s.note("The .worktreeinclude says which files are copied.")
		return nil
	}
	var settings []string
	for _, folder := range s.projects {
		for _, name := range projectFiles {
			settings = append(settings, filepath.Join(folder, name))
		}
	}
	ignored, err := s.Ignored(ctx, settings)
	wanted := slices.DeleteFunc(ignored, func(path string) bool {
		return !slices.Contains(settings, path) && !s.isEnvironment(path)
	})
	if len(wanted) > maxCopies {
		s.note("Of %d ignored settings, only the first %d are copied.", len(wanted), maxCopies)
		wanted = wanted[:maxCopies]
	}
	s.Recipe.Copy = wanted
	return err
}

// isEnvironment reports whether path is an environment file below the workspace, or in a folder above it.
func (s *survey) isEnvironment(path string) bool {
	if !envFile().MatchString(filepath.Base(path)) || checkPath(path) != nil {
		return false
	}
	file, workspace := filepath.Join(s.Root, path), filepath.Join(s.Root, s.Folder)
	info, err := os.Stat(file) // a link named .env may lead to a virtual environment
	return err == nil && !info.IsDir() && (disk.Within(file, workspace) || disk.Within(workspace, filepath.Dir(file)))
}
