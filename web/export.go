package web

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// ErrNotBuilt means that this binary was built without the app.
var ErrNotBuilt = errors.New("this rcd binary lacks the app")

// Export writes the app's files into dir, for a static host to serve. The page
// goes last, so that a host never serves one whose scripts are missing.
func Export(dir string) error {
	if !Built() {
		return ErrNotBuilt
	}
	entries, err := fs.ReadDir(dist, "dist")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, entry := range entries {
		if name, packed := strings.CutSuffix(entry.Name(), ".gz"); packed && name != page {
			if err := exportFile(dir, name); err != nil {
				return err
			}
		}
	}
	return exportFile(dir, page)
}

func exportFile(dir, name string) error {
	body, err := dist.ReadFile(stored(name))
	if err == nil {
		body, err = gunzip(body)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, name), body, 0o644)
}
