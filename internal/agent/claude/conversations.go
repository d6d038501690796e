package claude

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"rcd/internal/agent"
	"rcd/internal/protocol"
)

const (
	// maxFolderName is where Claude Code cuts a project folder's name and adds a hash.
	maxFolderName = 200
	// glimpse is how much of each end of a conversation is read to list it.
	glimpse = 1 << 20
	// maxOpening is how far the start is read to find the first prompt, which Claude Code may have written twice.
	maxOpening = 2 * maxEntry
	// maxListed bounds the conversations that are opened for one list, newest first.
	maxListed = 100
)

func (driver) Handoff(command []string, conversation, mode string) []string {
	command = append(slices.Clip(command), "--resume="+conversation)
	if mode != "" {
		command = append(command, "--permission-mode="+mode)
	}
	return command
}

func configDir(env []string) string {
	values := map[string]string{}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	return cmp.Or(values["CLAUDE_CONFIG_DIR"], filepath.Join(values["HOME"], ".claude"))
}

func folderName(dir string) string {
	var name []byte
	for _, unit := range utf16.Encode([]rune(dir)) {
		if lower := unit | 0x20; (lower < 'a' || lower > 'z') && (unit < '0' || unit > '9') {
			unit = '-'
		}
		name = append(name, byte(unit))
	}
	return string(name[:min(len(name), maxFolderName)])
}

// transcripts finds the files of the conversations that may have begun in or below a place, newest first.
func transcripts(place agent.Place) (found []transcriptFile) {
	projects := filepath.Join(configDir(place.Env), "projects")
	names, _ := fs.Glob(os.DirFS(projects), folderName(place.Dir)+"*/*.jsonl") // the pattern is well formed
	for _, name := range names {
		path := filepath.Join(projects, name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			found = append(found, transcriptFile{strings.TrimSuffix(info.Name(), ".jsonl"), path, info})
		}
	}
	slices.SortFunc(found, func(a, b transcriptFile) int { return b.ModTime().Compare(a.ModTime()) })
	return found
}

// HasConversation implements agent.Archivist. Claude Code deletes conversations after some weeks.
func (driver) HasConversation(place agent.Place, conversation string) bool {
	projects := filepath.Join(configDir(place.Env), "projects")
	folders, _ := os.ReadDir(projects) // there is none before the first conversation
	return slices.ContainsFunc(folders, func(folder fs.DirEntry) bool {
		_, err := os.Stat(filepath.Join(projects, folder.Name(), conversation+".jsonl"))
		return err == nil
	})
}

type transcriptFile struct {
	id, path string
	fs.FileInfo
}

func (driver) Conversations(ctx context.Context, place agent.Place) (list []protocol.Conversation, _ error) {
	files := transcripts(place)
	open := notes(place)
	for _, file := range files[:min(len(files), maxListed)] {
		conversation, err := file.describe()
		err = cmp.Or(ctx.Err(), err)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		// Folder names lose punctuation, so a neighbour's conversations can match.
		below, err := filepath.Rel(place.Dir, conversation.Dir)
		if err == nil && filepath.IsLocal(below) && conversation.Title != "" {
			conversation.Live = slices.ContainsFunc(open, func(n agent.Note) bool { return n.SessionID == file.id })
			list = append(list, conversation)
		}
	}
	return list, nil
}

func (f transcriptFile) describe() (protocol.Conversation, error) {
	file, err := os.Open(f.path)
	if err != nil {
		return protocol.Conversation{}, err
	}
	defer file.Close()
	var dir, first, generated, typed string
	note := func(e entry) bool {
		dir, generated, typed = cmp.Or(dir, e.Cwd), cmp.Or(e.AITitle, generated), cmp.Or(e.CustomTitle, typed)
		if first == "" {
			first = e.topic()
		}
		return true
	}
	seen := 0
	err = readEntries(io.LimitReader(file, maxOpening), func(e entry) bool {
		note(e)
		seen += e.size
		return first == "" || seen < glimpse
	})
	if errors.Is(err, bufio.ErrTooLong) { // the end of the file may still name it, and the others must be listed
		err = nil
	}
	if err == nil && f.Size() > glimpse {
		err = readEntries(io.NewSectionReader(file, f.Size()-glimpse, glimpse), note)
	}
	title := cmp.Or(typed, generated, first)
	return protocol.Conversation{ID: f.id, Dir: dir, Title: title, Updated: f.ModTime().UTC()}, err
}

func notes(place agent.Place) []agent.Note {
	return agent.ReadNotes(filepath.Join(configDir(place.Env), "sessions"))
}

// Writers believes a note only if it gives the very time at which its process began.
func (driver) Writers(place agent.Place) (writers []agent.Writer) {
	for _, note := range notes(place) {
		began := strconv.FormatUint(note.Process.Start, 10)
		if runtime.GOOS == "darwin" { // there Claude Code notes what ps prints
			began = time.Unix(0, int64(note.Process.Start)).UTC().Format(time.ANSIC)
		}
		if note.ProcStart == began {
			writers = append(writers, agent.Writer{Process: note.Process, Conversation: note.SessionID})
		}
	}
	return writers
}
