package harness

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"rcd/internal/base/disk"
)

// ordinaryID is an account that the system does not have.
const ordinaryID = 61234

// dropPrivileges has the tests run with none. As root they become a real other user, if such a user can read the
// checkout. Otherwise they only seem to, through a user namespace. done removes what this has made.
func dropPrivileges(tests *exec.Cmd) (done func(), _ error) {
	mapping, _ := os.ReadFile("/proc/self/uid_map")
	reallyRoot := bytes.HasSuffix(mapping, []byte(" 4294967295\n"))
	if !reallyRoot || !openToAll(Binary()) || !openToAll(filepath.Join(Root(), "go.mod")) {
		ids := []syscall.SysProcIDMap{{ContainerID: ordinaryID, Size: 1}}
		tests.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER, UidMappings: ids, GidMappings: ids}
		return func() {}, nil
	}
	// go test keeps this program in a private folder.
	dir, err := os.MkdirTemp("", "rcd-user-")
	if err != nil {
		return func() {}, err
	}
	self, err := os.Open(tests.Path)
	if err != nil {
		return func() {}, err
	}
	defer self.Close()
	tests.Path = filepath.Join(dir, filepath.Base(tests.Path))
	tests.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: ordinaryID, Gid: ordinaryID}}
	tests.Env = append(tests.Env, "HOME="+dir)
	_ = errors.Join(os.MkdirAll(RaisedDir(), 0o777), os.Chmod(RaisedDir(), 0o777)) // only make counters needs it
	return func() { _ = os.RemoveAll(dir) }, errors.Join(os.Chmod(dir, 0o755), disk.WriteNew(tests.Path, self, 0o755))
}

func openToAll(path string) bool {
	for path = disk.RealPath(path); path != "/"; path = filepath.Dir(path) {
		if info, err := os.Stat(path); err != nil || info.Mode()&0o004 == 0 {
			return false
		}
	}
	return true
}
