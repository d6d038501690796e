// Package vscode holds rcd's extension for VS Code and the editors built on it.
package vscode

import (
	"archive/zip"
	"bytes"
	"embed"
	"errors"
)

//go:embed package.json all:dist
var files embed.FS

// Pack returns the extension as a .vsix.
func Pack() ([]byte, error) {
	var vsix bytes.Buffer
	archive := zip.NewWriter(&vsix)
	for _, name := range []string{"package.json", "dist/extension.js"} {
		data, err := files.ReadFile(name)
		if err != nil {
			return nil, errors.New("this rcd was built without its extension; build it with: make build")
		}
		entry, err := archive.Create("extension/" + name)
		if err == nil {
			_, err = entry.Write(data)
		}
		if err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return vsix.Bytes(), err
}
