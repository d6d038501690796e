// Package home says where rcd keeps its files.
package home

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Paths holds the folders that all of rcd's files live under.
type Paths struct {
	// Config holds the files that a person edits.
	Config string
	// State holds the rest, and is private to the user.
	State string
	// User is the user's home folder, or "" if that is unknown. Only worktrees ever go there.
	User string
}

// Find returns RCD_HOME for both folders if it is set, else the platform's own.
func Find() (Paths, error) {
	user, err := os.UserHomeDir()
	if dir := os.Getenv("RCD_HOME"); dir != "" {
		dir, err := filepath.Abs(dir)
		return Paths{dir, dir, user}, err
	}
	if err != nil {
		return Paths{}, fmt.Errorf("find rcd's folders: %w; set HOME or RCD_HOME", err)
	}
	if runtime.GOOS == "darwin" {
		dir := filepath.Join(user, "Library", "Application Support", "rcd")
		return Paths{dir, dir, user}, nil
	}
	return Paths{
		Config: filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(user, ".config")), "rcd"),
		State:  filepath.Join(cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(user, ".local", "state")), "rcd"),
		User:   user,
	}, nil
}

// ConfigFile is config.toml.
func (p Paths) ConfigFile() string { return filepath.Join(p.Config, "config.toml") }

// KeyFile holds the agents' keys.
func (p Paths) KeyFile() string { return filepath.Join(p.Config, "keys.env") }

// ServiceEnv holds the PATH and proxy settings that rcd install captured.
func (p Paths) ServiceEnv() string { return filepath.Join(p.State, "service.env") }

// SSHAgent is the service's link to the user's ssh-agent.
func (p Paths) SSHAgent() string { return filepath.Join(p.State, "ssh.sock") }

// Socket is where the daemon listens for the command line.
func (p Paths) Socket() string { return filepath.Join(p.State, "rcd.sock") }

// Lock is held by the running daemon.
func (p Paths) Lock() string { return filepath.Join(p.State, "rcd.lock") }

// Identity is the machine's private key.
func (p Paths) Identity() string { return filepath.Join(p.State, "machine.key") }

// Push holds the key that signs notifications, and each device's push address.
func (p Paths) Push() string { return filepath.Join(p.State, "push.json") }

// Alerts holds what the paired devices were last told of local processes.
func (p Paths) Alerts() string { return filepath.Join(p.State, "alerts.json") }

// Machines holds the command line's keys for the other machines that it is paired with.
func (p Paths) Machines() string { return filepath.Join(p.State, "machines.json") }

// RelayToken is the file with the relay's token. configured is relay_token_file, which may be empty.
func (p Paths) RelayToken(configured string) string {
	path := cmp.Or(configured, "relay.token")
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	if !filepath.IsAbs(path) {
		return filepath.Join(p.Config, path)
	}
	return path
}

// Secrets lists the files whose reader could act as the user or the machine. Some may not exist.
// relayTokenFile is as for RelayToken.
func (p Paths) Secrets(relayTokenFile string) []string {
	return []string{p.KeyFile(), p.Identity(), p.Machines(), p.Push(), p.ServiceEnv(), p.RelayToken(relayTokenFile)}
}

// Schedules holds the schedules and their histories.
func (p Paths) Schedules() string { return filepath.Join(p.State, "schedules.json") }

// Consent holds the user's remembered answers.
func (p Paths) Consent() string { return filepath.Join(p.State, "consent.json") }

// Journal is the SQLite database.
func (p Paths) Journal() string { return filepath.Join(p.State, "journal.db") }

// SearchIndex is the index of the journal's transcripts.
func (p Paths) SearchIndex() string { return filepath.Join(p.State, "search.db") }

// Pointer is the crash-recovery pointer.
func (p Paths) Pointer() string { return filepath.Join(p.State, "pointer.json") }

// Log is the daemon's current log; rotated ones lie beside it.
func (p Paths) Log() string { return filepath.Join(p.State, "logs", "rcd.log") }

// Runs holds a folder for each running session's holder.
func (p Paths) Runs() string { return filepath.Join(p.State, "runs") }

// Terminals holds a folder for each terminal's holder.
func (p Paths) Terminals() string { return filepath.Join(p.State, "terminals") }

// Attachments holds the files that were sent with prompts.
func (p Paths) Attachments() string { return filepath.Join(p.State, "attachments") }

// Checkpoints holds each session's store of checkpoints, under the ID of its tree.
func (p Paths) Checkpoints() string { return filepath.Join(p.State, "checkpoints") }

// Reserve holds the disk space that is set aside for removing sessions from a full disk.
func (p Paths) Reserve() string { return filepath.Join(p.State, "reserve") }
