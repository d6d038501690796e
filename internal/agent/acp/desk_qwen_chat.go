package acp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"rcd/internal/agent"
)

// midTurn is the subtype of a record of what was typed during a turn.
const midTurn = "mid_turn_user_message"

// A qwenChat follows Qwen Code's own record of a conversation. Only that has what was typed during a turn.
type qwenChat struct {
	// projects has a folder for each project, with its conversations.
	projects string
	// since keeps out the records of earlier runs, and of an earlier visit to the conversation.
	since        time.Time
	conversation string
	// file is nil until Qwen Code has written it.
	file *growingFile
}

func newQwenChat(env []string) qwenChat {
	runtime := cmp.Or(agent.Variable(env, "QWEN_RUNTIME_DIR"), qwenHome(env))
	return qwenChat{projects: filepath.Join(runtime, "projects"), since: time.Now()}
}

// newlyTyped returns what has been typed in mid-turn since the last call.
func (c *qwenChat) newlyTyped(conversation string) (typed []string) {
	if conversation != c.conversation {
		c.close()
		c.conversation = conversation
	}
	if c.file == nil && !c.open() {
		return nil
	}
	for line := range c.file.newLines() {
		var record struct {
			Subtype       string
			Timestamp     time.Time
			SystemPayload struct{ DisplayText string }
		}
		if !bytes.Contains(line, []byte(midTurn)) || json.Unmarshal(line, &record) != nil {
			continue
		}
		if record.Subtype == midTurn && !record.Timestamp.Before(c.since) {
			typed = append(typed, record.SystemPayload.DisplayText)
		}
	}
	return typed
}

// open looks in every project, since Qwen Code can move to another folder.
func (c *qwenChat) open() bool {
	if c.conversation == "" {
		return false
	}
	projects, _ := os.ReadDir(c.projects) // there is none before the first prompt
	for _, project := range projects {
		file, err := os.Open(filepath.Join(c.projects, project.Name(), "chats", c.conversation+".jsonl"))
		if err == nil {
			c.file = follow(file)
			return true
		}
	}
	return false
}

func (c *qwenChat) close() {
	if c.file != nil {
		_ = c.file.Close()
		c.file, c.since = nil, time.Now()
	}
}
