package private

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"rcd/internal/base/disk"
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/tell"
)

// maxPack bounds what one look takes from a session.
const maxPack = 2 << 30

// receive copies objects of the session's into the real repository, with all that they lead to. They wait in a
// folder of their own until git has checked each, so a refusal leaves the repository as it was.
func (r repository) receive(ctx context.Context, roots []string, known string) error {
	waiting, checked, err := r.waitingRoom("incoming")
	if err != nil {
		return err
	}
	defer func() { _ = disk.RemoveAll(waiting) }()
	send := []string{"pack-objects", "--quiet", "--revs", "--local", "--stdout"}
	check := []string{"index-pack", "--stdin", "--strict", fmt.Sprint("--max-input-size=", maxPack)}
	wanted := strings.Join(roots, "\n") + "\n"
	sendErr, checkErr := git.Pipe(ctx, r.site.Inside().Input(wanted+"^"+known+"\n"), send, checked, check)
	if sendErr != nil && (checkErr == nil || strings.Contains(checkErr.Error(), "early EOF")) {
		return sendErr
	}
	var ids []string
	if checkErr == nil {
		ids, checkErr = checked.Input(wanted).
			Words(ctx, "rev-list", "--objects", "--no-object-names", "--stdin", "--not", "--all", "--")
	}
	if checkErr != nil {
		tell.Counters.Inc("confined_commits_refused")
		if strings.Contains(checkErr.Error(), "exceeds maximum allowed size") {
			return fmt.Errorf("the new files are over %d GiB, which is the most that rcd takes at once", maxPack>>30)
		}
		return errors.New("the objects did not pass git's checks: " + plain.Line(protocol.Reason(checkErr)))
	}
	if err := r.giveBorrowed(ctx, checked, roots); err != nil {
		return err
	}
	return errors.Join(git.CopyObjects(ctx, checked, r.site.Outside(), ids), r.receiveLargeFiles())
}

// waitingRoom makes an empty folder for objects on their way between the two repositories. The command reads the real
// one, and writes new objects into that folder.
func (r repository) waitingRoom(name string) (folder string, _ git.Command, _ error) {
	folder = r.layer.File(name)
	objects := filepath.Join(r.site.CommonDir(), "objects")
	g := r.site.Outside().With("GIT_OBJECT_DIRECTORY="+folder, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+git.Quote(objects),
		"GIT_ALLOW_PROTOCOL=")
	return folder, g, errors.Join(disk.RemoveAll(folder), os.MkdirAll(filepath.Join(folder, "pack"), 0o700))
}

// receiveLargeFiles copies what Git LFS has stored in the private repository. Each file's name is its hash.
func (r repository) receiveLargeFiles() error {
	const folder = "lfs/objects"
	if !r.has(folder) {
		return nil
	}
	return fs.WalkDir(r.files.FS(), folder, func(name string, entry fs.DirEntry, err error) error {
		id := path.Base(name)
		if err != nil || !entry.Type().IsRegular() || len(id) != 2*sha256.Size || !git.IsObjectID(id) {
			return err
		}
		to := filepath.Join(r.site.CommonDir(), folder, id[:2], id[2:4], id)
		if disk.Exists(to) {
			return nil
		}
		return r.receiveLargeFile(name, to)
	})
}

func (r repository) receiveLargeFile(name, to string) error {
	source, err := r.open(name)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	draft, sum := to+".rcd", sha256.New()
	defer func() { _ = os.Remove(draft) }()
	if err := disk.WriteNew(draft, io.TeeReader(io.LimitReader(source, maxPack), sum), 0o666); err != nil {
		return err
	}
	if fmt.Sprintf("%x", sum.Sum(nil)) != filepath.Base(to) {
		tell.Counters.Inc("confined_commits_refused")
		return nil // its pointer then leads nowhere, as Git LFS will say
	}
	return os.Rename(draft, to)
}
