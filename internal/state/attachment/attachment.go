// Package attachment keeps the files that go with prompts. An upload waits in a
// common folder until a prompt names it, and then lies in its session's own,
// which that session's agent may read.
package attachment

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
	"unicode"

	"rcd/internal/base/pattern"
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

const (
	// maxWaiting bounds the uploads that no prompt has named, and waitLimit their age.
	maxWaiting = 100
	waitLimit  = 24 * time.Hour
	maxSession = 500 << 20
	maxName    = 200

	// Waiting is the folder of the uploads that no prompt has named.
	Waiting = "waiting"
	// Scheduled holds a folder for each schedule whose prompt has files.
	Scheduled = "scheduled"
	// unfinished ends the name of an upload's folder until its last piece has come.
	unfinished = ".part"
)

var (
	idShape    = pattern.Lazy(`^[A-Z2-7]{26}$`)
	imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}
)

// A Store is the folder of every attachment.
type Store struct {
	Root string
	// Dropped is called for each upload that is deleted before a prompt has named it.
	Dropped func()

	mu sync.Mutex
}

// Dir is the folder of a session's attachments.
func (s *Store) Dir(session string) string { return filepath.Join(s.Root, session) }

// Path is where a session's agent finds a file.
func (s *Store) Path(session string, file protocol.Attachment) string {
	return filepath.Join(s.Dir(session), file.ID, file.Name)
}

func missing(id string) error {
	return protocol.Errorf(protocol.CodeNotFound, "attachment %q is gone, or was not uploaded whole",
		plain.Short(id, maxName)).
		Fix("attach the file again")
}

// isFileName reports whether name is one path element that is safe to create and to show.
func isFileName(name string) bool {
	forbidden := func(r rune) bool { return r == '/' || unicode.IsControl(r) }
	return len(name) <= maxName && filepath.IsLocal(name) && name != "." && !strings.ContainsFunc(name, forbidden)
}

func check(piece protocol.UploadArgs, data []byte) error {
	insideFile := piece.Offset >= 0 && piece.Offset <= piece.Size && len(data) <= piece.Size-piece.Offset
	switch name := piece.Name; {
	case piece.Size > protocol.MaxAttachment:
		return protocol.Errorf(protocol.CodeTooLarge, "%s is over %d MiB",
			plain.Short(name, maxName), protocol.MaxAttachment>>20).
			Fix("put it in the session's directory, and name it in the prompt")
	case !isFileName(name):
		return protocol.Errorf(protocol.CodeInvalid, "%q is not a file's name", plain.Short(name, maxName)).
			Fix("give up to %d bytes, with no slash or control character", maxName)
	case len(data) > protocol.MaxPiece || !insideFile:
		return protocol.Errorf(protocol.CodeInvalid,
			"the piece is over %d KiB, or lies outside the file", protocol.MaxPiece>>10).
			Fix("send the file in order, in smaller pieces")
	case piece.ID != "" && !idShape().MatchString(piece.ID):
		return missing(piece.ID)
	}
	return nil
}

// Upload stores one piece of a file.
func (s *Store) Upload(piece protocol.UploadArgs, data []byte) (file protocol.Attachment, err error) {
	if err := check(piece, data); err != nil {
		return file, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if piece.ID == "" {
		piece.ID, err = s.beginLocked(piece.Name)
		if err != nil {
			return file, err
		}
	} else if whole, err := s.describe(Waiting, piece.ID); err == nil {
		return whole, nil
	}
	dir := filepath.Join(s.Dir(Waiting), piece.ID)
	out, err := os.OpenFile(filepath.Join(dir+unfinished, piece.Name), os.O_WRONLY, 0)
	if err != nil {
		return file, missing(piece.ID)
	}
	defer func() { _ = out.Close() }() // the last piece is synced
	if have, err := out.Seek(0, io.SeekEnd); err != nil || int(have) < piece.Offset {
		return file, missing(piece.ID)
	}
	_, err = out.WriteAt(data, int64(piece.Offset))
	if err != nil || piece.Offset+len(data) < piece.Size {
		return protocol.Attachment{ID: piece.ID, Name: piece.Name, Size: piece.Size}, err
	}
	err = out.Sync()
	if err == nil {
		err = os.Rename(dir+unfinished, dir)
	}
	if err == nil {
		file, err = s.describe(Waiting, piece.ID)
	}
	return file, err
}

// Expire deletes the uploads that have waited too long.
func (s *Store) Expire() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.keepLocked(maxWaiting)
}

// keepLocked leaves no more than the newest count uploads, and none that is too old.
func (s *Store) keepLocked(count int) error {
	entries, _ := os.ReadDir(s.Dir(Waiting)) // there is none before the first upload
	var uploads []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			uploads = append(uploads, info)
		}
	}
	slices.SortFunc(uploads, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for i, upload := range uploads {
		if i >= count || time.Since(upload.ModTime()) > waitLimit {
			if err := os.RemoveAll(filepath.Join(s.Dir(Waiting), upload.Name())); err != nil {
				return err
			}
			s.Dropped()
		}
	}
	return nil
}

// beginLocked makes an empty upload, and room for it.
func (s *Store) beginLocked(name string) (id string, _ error) {
	if err := s.keepLocked(maxWaiting - 1); err != nil {
		return "", err
	}
	id = rand.Text()
	dir := filepath.Join(s.Dir(Waiting), id+unfinished)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return id, os.WriteFile(filepath.Join(dir, name), nil, 0o600)
}

// Read returns up to limit bytes of one of a session's files.
func (s *Store) Read(session, id string, offset, limit int) ([]byte, error) {
	in, err := s.open(session, id)
	if err != nil {
		return nil, err
	}
	defer func() { _ = in.Close() }()
	return io.ReadAll(io.NewSectionReader(in, int64(offset), int64(limit)))
}

// open opens the one regular file of an attachment. An agent may have written in the folder, so links, pipes and extra
// files are all refused.
func (s *Store) open(folder, id string) (*os.File, error) {
	root, err := os.OpenRoot(s.Dir(folder))
	if err != nil {
		return nil, missing(id)
	}
	defer func() { _ = root.Close() }()
	entries, _ := fs.ReadDir(root.FS(), id)
	if !idShape().MatchString(id) || len(entries) != 1 || !entries[0].Type().IsRegular() {
		return nil, missing(id)
	}
	return root.OpenFile(filepath.Join(id, entries[0].Name()), os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func (s *Store) describe(folder, id string) (file protocol.Attachment, _ error) {
	const sniffed = 512
	in, err := s.open(folder, id)
	if err != nil {
		return file, err
	}
	defer func() { _ = in.Close() }()
	info, err := in.Stat()
	if err != nil {
		return file, err
	}
	file = protocol.Attachment{ID: id, Name: info.Name(), Size: int(info.Size())}
	start, err := io.ReadAll(io.LimitReader(in, sniffed))
	file.Image = imageType(start)
	return file, err
}

// Claim puts a prompt's files in its session's folder. The uploads stay until
// Release, so that a prompt which is refused can be sent again.
func (s *Store) Claim(session string, ids []string) (files []protocol.Attachment, _ error) {
	if len(ids) > protocol.MaxAttachments {
		return nil, protocol.Errorf(protocol.CodeTooLarge, "a prompt may have %d files", protocol.MaxAttachments).
			Fix("send the others with another")
	}
	var fresh []protocol.Attachment
	var total int
	for _, id := range ids {
		file, err := s.describe(session, id)
		if err != nil {
			file, err = s.describe(Waiting, id)
			if err != nil {
				return nil, err
			}
			fresh = append(fresh, file)
		}
		files = append(files, file)
		total += file.Size
		if total > protocol.MaxAttached {
			return nil, protocol.Errorf(protocol.CodeTooLarge,
				"a prompt's files are over %d MiB together", protocol.MaxAttached>>20).
				Fix("send some with another")
		}
	}
	if len(fresh) > 0 {
		if err := s.checkRoom(session, total); err != nil {
			return nil, err
		}
	}
	for _, file := range fresh {
		if err := s.link(session, file); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	return files, nil
}

func (s *Store) link(session string, file protocol.Attachment) error {
	root, err := os.OpenRoot(s.Root)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if err := root.MkdirAll(filepath.Join(session, file.ID), 0o700); err != nil {
		return err
	}
	return root.Link(filepath.Join(Waiting, file.ID, file.Name), filepath.Join(session, file.ID, file.Name))
}

// Release forgets the uploads of files that a session now has.
func (s *Store) Release(files []protocol.Attachment) {
	for _, file := range files {
		_ = os.RemoveAll(filepath.Join(s.Dir(Waiting), file.ID)) // or else it expires
	}
}

// Reissue makes uploads of a folder's files again, so that another session can claim them. They are copies, since an
// agent can write to its own.
func (s *Store) Reissue(folder string, ids []string) error {
	for _, id := range ids {
		file, err := s.describe(folder, id)
		if err != nil {
			return err
		}
		data, err := s.Read(folder, id, 0, protocol.MaxAttachment)
		if err != nil {
			return err
		}
		s.Release([]protocol.Attachment{file})
		if err := s.Put(Waiting, file, data); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) size(session string) (total int64) {
	_ = filepath.WalkDir(s.Dir(session), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil
	})
	return total
}
