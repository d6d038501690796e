package lsp

import (
	"fmt"
	"os"
	"path/filepath"

	"rcd/internal/base/disk"
	"rcd/internal/base/plain"
)

// vet refuses a worktree in which a steering file differs from the workspace's, since an agent could use one to have
// the server run any program. It looks where a server seeks its project: in dir, one folder down, and up to the top of
// the checkout.
func (d definition) vet(dir, workspace string) error {
	workspace = disk.RealPath(workspace)
	if d.steering == nil || dir == workspace || folder(dir).confined() {
		return nil
	}
	places := []string{"."}
	for up := "."; !disk.Exists(filepath.Join(dir, up, ".git")) && filepath.Join(dir, up) != "/"; {
		up = filepath.Join(up, "..")
		places = append(places, up)
	}
	listing, _ := os.ReadDir(dir)
	for _, entry := range listing {
		if !entry.Type().IsRegular() {
			places = append(places, entry.Name())
		}
	}
	for _, place := range places {
		for _, name := range d.steering {
			path := filepath.Join(place, name)
			if !disk.Exists(filepath.Join(dir, path)) {
				continue
			}
			theirs, err := readText(os.OpenFile, filepath.Join(dir, path))
			own, missing := readText(os.OpenFile, filepath.Join(workspace, path))
			if err != nil || missing != nil || theirs != own {
				return fmt.Errorf("%s can name programs to run, and differs from the workspace's own",
					plain.Short(path, maxMessageText))
			}
		}
	}
	return nil
}
