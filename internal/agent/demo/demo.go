// Package demo is a scripted agent, so that rcd can be tried with nothing else
// installed. It runs as a real child process and speaks Claude Code's protocol.
package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"rcd/internal/agent"
	"rcd/internal/agent/claude"
	"rcd/internal/agent/demo/mimic"
	"rcd/internal/plain"
	"rcd/internal/protocol"
	"rcd/internal/version"
)

const (
	// notesFile is the only file that the demonstration asks to change.
	notesFile = "rcd-demo.md"
	// wordEvery is about the pace of a real model.
	wordEvery = 20 * time.Millisecond
	maxNote   = 200
)

// Driver drives the command "rcd demo-agent".
var Driver agent.Driver = driver{}

type driver struct{}

func (driver) New() agent.Adapter { return claude.Driver.New() }

func (driver) Capabilities() []protocol.Capability {
	return []protocol.Capability{protocol.CanEditInput}
}

func (driver) Probe(context.Context, []string, []string) (agent.Health, error) {
	return agent.Health{Version: version.Version}, nil
}

// Run is the agent's process. It works in the current directory until in ends.
func Run(args []string, in io.Reader, out io.Writer) error {
	// A repository may hold a link named like notesFile, which must not lead out of it.
	dir, err := os.OpenRoot(".")
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	return mimic.Serve(args, in, out, func(turn *mimic.Turn) { play(turn, dir) })
}

type write struct {
	Path    string `json:"file_path"`
	Content string `json:"content"`
}

func play(turn *mimic.Turn, dir *os.Root) {
	speak := func(to func(string), text string) {
		for word := range strings.SplitAfterSeq(text, " ") {
			select {
			case <-time.After(wordEvery):
				to(word)
			case <-turn.Context.Done():
				return
			}
		}
	}
	speak(turn.Think, "There is no model here, so I follow my script.")
	if turn.Resumed {
		speak(turn.Say, "This session was resumed. ")
	}
	speak(turn.Say, "This is a **demonstration**: I am a script built into rcd, not an AI. Whatever you ask, I add it to `"+notesFile+"`, if you allow it.")
	if turn.Context.Err() != nil {
		return
	}
	switch err := addNote(turn, dir); {
	case err == nil:
		speak(turn.Say, "Done: the file is written. For real work, install Claude Code on this machine and start a session with it.")
	case errors.Is(err, mimic.ErrDenied):
		speak(turn.Say, "That was denied, so I changed nothing.")
	default:
		speak(turn.Say, "I could not write the file: "+err.Error())
	}
}

func addNote(turn *mimic.Turn, dir *os.Root) error {
	notes, err := dir.ReadFile(notesFile)
	if errors.Is(err, fs.ErrNotExist) {
		notes = []byte("# Notes from rcd's demonstration agent\n\n")
	} else if err != nil {
		return err
	}
	wanted := write{notesFile, fmt.Sprintf("%s- %s\n", notes, plain.Short(turn.Prompt, maxNote))}
	return turn.Use("Write", wanted, func(input json.RawMessage) (string, error) {
		var allowed write
		if err := json.Unmarshal(input, &allowed); err != nil {
			return "", err
		}
		if err := dir.WriteFile(allowed.Path, []byte(allowed.Content), 0o644); err != nil {
			return "", err
		}
		return "Wrote " + allowed.Path, nil
	})
}
