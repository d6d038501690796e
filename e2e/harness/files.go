package harness

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// PutFiles writes files under dir, given as pairs of path and text.
func (m *Machine) PutFiles(dir string, files ...string) {
	m.T.Helper()
	for pair := range slices.Chunk(files, 2) {
		m.WriteFile(filepath.Join(dir, pair[0]), pair[1])
	}
}

// CommitFiles is PutFiles, followed by a commit of everything in dir.
func (m *Machine) CommitFiles(dir string, files ...string) {
	m.T.Helper()
	m.PutFiles(dir, files...)
	m.Git(dir, "add", "-A")
	m.Git(dir, "commit", "-q", "-m", "Change "+files[0])
}

// Shell runs commands in dir, as an agent or the user might.
func (m *Machine) Shell(dir, commands string) string {
	m.T.Helper()
	cmd := m.Program("sh", "-ec", commands)
	cmd.Dir = dir
	result := m.Finish(cmd)
	if result.Code != 0 {
		m.T.Fatalf("%s: exit status %d\n%s", commands, result.Code, result.Stderr)
	}
	return strings.TrimSpace(result.Stdout)
}

// WriteProgram puts a shell script on PATH.
func (m *Machine) WriteProgram(name, script string) (path string) {
	m.T.Helper()
	path = filepath.Join(m.Bin, name)
	// Another process writes the file: a child that a parallel test forks could inherit it from this one still open,
	// and then it could not be executed.
	m.succeed(m.Program("sh", "-ec", `rm -f "$1"; printf %s "$2" >"$1"; chmod 700 "$1"`, "sh", path, script))
	return path
}

// InstallCopy puts a new copy of rcd at path and on PATH, as a package manager would.
func (m *Machine) InstallCopy(path string) {
	m.T.Helper()
	m.InstallBuild(Binary(), path)
}

// InstallBuild is InstallCopy for another build of rcd.
func (m *Machine) InstallBuild(build, path string) {
	m.T.Helper()
	Check(m.T, os.MkdirAll(filepath.Dir(path), 0o700))
	// Another process writes the file: a child that a parallel test forks could inherit it from this one still open,
	// and then it could not be executed.
	m.succeed(m.Program("cp", build, path+".new"))
	Check(m.T, os.Rename(path+".new", path))
	m.Link("rcd", path)
}
