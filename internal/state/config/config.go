// Package config reads config.toml.
package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/pelletier/go-toml/v2"

	"rcd/internal/base/pattern"
	"rcd/internal/base/plain"
)

// Version is the newest format of config.toml that this build reads.
const Version = 1

const (
	maxHistoryDays = 36_500
	// maxTOML bounds a file's size, and with it the depth of dotted keys, on which the decoder has no limit.
	maxTOML = 64 << 10
	maxKey  = 100
)

// Config holds every setting.
type Config struct {
	Version int `toml:"version"`
	Remote
	// Agent is the default agent. Empty means the first one found on PATH.
	Agent           string           `toml:"agent"`
	ApprovalTimeout Duration         `toml:"approval_timeout"`
	StopGrace       Duration         `toml:"stop_grace"`
	IdleTimeout     Duration         `toml:"idle_timeout"`
	KeepAwake       Awake            `toml:"keep_awake"`
	HistoryDays     int              `toml:"history_days"`
	CheckpointLimit Size             `toml:"checkpoint_limit"`
	Titles          bool             `toml:"titles"`
	StartEarly      bool             `toml:"start_early"`
	Terminal        bool             `toml:"terminal"`
	AllowedModes    []string         `toml:"allowed_permission_modes"`
	NotifyCommand   []string         `toml:"notify_command"`
	TunnelCommand   []string         `toml:"tunnel_command"`
	PushAllow       []string         `toml:"push_allow"`
	Agents          map[string]Agent `toml:"agents"`
	Previews        Previews         `toml:"previews"`
	Browser         Browser          `toml:"browser"`
	LSP             LSP              `toml:"lsp"`
	IDE             IDE              `toml:"ide"`
	Confine         Confine          `toml:"confine"`
	// Off lists the kinds of way that the file turns off in so many words, as lan = false does.
	Off []Kind `toml:"-"`
}

// An Agent is an agent that the user added, or a different command for a built-in one.
type Agent struct {
	Protocol string   `toml:"protocol"`
	Command  []string `toml:"command"`
}

// A Duration is written as a string such as "10m".
type Duration struct{ time.Duration }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	d.Duration, err = time.ParseDuration(strings.ToLower(string(text)))
	if err != nil || d.Duration < 0 {
		return fmt.Errorf(`%q is not a duration such as "90s", "10m" or "1h"`, text)
	}
	return nil
}

// A Size is written as a string such as "2 GiB".
type Size struct{ Bytes int64 }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Size) UnmarshalText(text []byte) error {
	bytes, err := humanize.ParseBytes(string(text))
	// The parser drops commas, and would read "1,5 GB" as 15 GB.
	if err != nil || bytes < 1e6 || bytes > 1<<50 || strings.Contains(string(text), ",") {
		return fmt.Errorf(`%q is not a size of at least 1 MB, such as "500 MB" or "2 GiB"`, text)
	}
	s.Bytes = int64(bytes)
	return nil
}

// Load reads the file at path over the defaults. A missing file gives the defaults.
func Load(path string) (Config, error) {
	c := Config{
		Version:         Version,
		Remote:          Remote{Enabled: true, Transport: "auto"},
		ApprovalTimeout: Duration{10 * time.Minute},
		StopGrace:       Duration{10 * time.Second},
		IdleTimeout:     Duration{time.Hour},
		CheckpointLimit: Size{2 << 30},
		LSP:             defaultLSP(),
		IDE:             IDE{Enabled: true, Diffs: true},
		Confine:         defaultConfine(),
		Titles:          true,
		Terminal:        true,
	}
	if err := Decode(path, &c); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return c, err
	}
	if err := c.check(); err != nil {
		return c, fmt.Errorf("%s: %w", path, err)
	}
	var err error
	c.Off, err = kindsTurnedOff(path)
	return c, err
}

// An unknownKeyError names a mistyped key.
type unknownKeyError struct {
	path string
	line int
	key  []string
}

func (e unknownKeyError) Error() string {
	return fmt.Sprintf("%s, line %d: unknown key %q", e.path, e.line, plain.Short(strings.Join(e.key, "."), maxKey))
}

// Remedy says what to do about an error of Load. For a mistyped key, it lists those of the table that has it.
func Remedy(err error) string {
	unknown, ok := errors.AsType[unknownKeyError](err)
	if !ok {
		return "correct the file"
	}
	table, of := reflect.TypeFor[Config](), ""
	for i, name := range unknown.key[:len(unknown.key)-1] {
		inner := typeOfKey(table, name)
		if inner == nil {
			break
		}
		table, of = inner, " of ["+plain.Short(strings.Join(unknown.key[:i+1], "."), maxKey)+"]"
	}
	return fmt.Sprintf("correct the file; the keys%s are: %s", of, strings.Join(keysOf(table), ", "))
}

// typeOfKey returns nil if the table has no such key.
func typeOfKey(table reflect.Type, key string) reflect.Type {
	if table.Kind() == reflect.Map {
		return table.Elem()
	}
	for _, field := range fieldsOf(table) {
		if strings.EqualFold(field.Tag.Get("toml"), key) {
			return field.Type
		}
	}
	return nil
}

func fieldsOf(table reflect.Type) []reflect.StructField {
	if table.Kind() != reflect.Struct {
		return nil
	}
	return reflect.VisibleFields(table)
}

func keysOf(table reflect.Type) (keys []string) {
	for _, field := range fieldsOf(table) {
		if key := field.Tag.Get("toml"); key != "" && key != "-" {
			keys = append(keys, key)
		}
	}
	return keys
}

// Decode reads a TOML file that a person typed. An unknown key is an error,
// since a mistyped restriction would otherwise be ignored.
func Decode(path string, into any) error {
	text, err := plain.ReadFile(path)
	if err != nil {
		return err
	}
	return DecodeText(path, text, into)
}

// DecodeText is Decode for a file that has been read. Errors call it path.
func DecodeText(path string, text []byte, into any) error {
	if len(text) > maxTOML {
		return fmt.Errorf("%s is over %d KiB", path, maxTOML>>10)
	}
	// A no-break space is refused even inside quotes, where it would look like a space but join two words of a command.
	for i, line := range strings.Split(string(text), "\n") {
		if code, _, _ := strings.Cut(line, "#"); strings.Contains(code, "\u00a0") {
			return fmt.Errorf("%s, line %d: it has a no-break space, as text copied from a page does; "+
				"type the line again", path, i+1)
		}
	}
	err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(into)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return unknownKeyError{path, line, unknown.Errors[0].Key()}
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return fmt.Errorf("%s, line %d: %s", path, line, explain(syntax))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// forms says how to write a value of each Go type that the decoder may name.
var forms = map[string]string{
	"bool": "true or false, without quotes", "int": "a whole number, without quotes",
	"string": "text in quotes", "[]string": `a list such as ["one", "two"]`,
}

// explain words a decoder's error for someone who has not read this package.
func explain(err *toml.DecodeError) string {
	message := strings.TrimPrefix(err.Error(), "toml: ")
	if _, goType, _ := strings.Cut(message, " of type "); forms[goType] != "" {
		return cmp.Or(strings.Join(err.Key(), "."), "the value") + " must be " + forms[goType]
	} else if strings.HasPrefix(message, "cannot store") && strings.Contains(message, "table") {
		key := cmp.Or(plain.Short(strings.Join(err.Key(), "."), maxKey), "this")
		return fmt.Sprintf("%s is a setting, not a [section]; write it as %[1]s = …", key)
	} else if strings.HasSuffix(message, "at start of value") {
		// The decoder's own message names one byte of a curly quote, as a character that is not in the file.
		return `this is no value; write true, false, a number, or text in straight quotes ("")`
	}
	return message
}

var agentName = pattern.Lazy(`^[a-z0-9][a-z0-9_-]{0,31}$`)

func (c *Config) check() error {
	if c.Version > Version {
		return fmt.Errorf("version %d is for a newer rcd; this one reads version %d", c.Version, Version)
	}
	if c.HistoryDays < 0 || c.HistoryDays > maxHistoryDays {
		return fmt.Errorf("history_days must be from 1 to %d, or 0 to keep history", maxHistoryDays)
	}
	if c.ApprovalTimeout.Duration == 0 {
		return errors.New("approval_timeout must be more than zero")
	}
	if c.TunnelCommand != nil && (len(c.TunnelCommand) == 0 || c.TunnelCommand[0] == "") {
		return errors.New(`tunnel_command is empty; write it as tunnel_command = ["program", "argument"]`)
	}
	if c.TunnelCommand != nil && strings.TrimSpace(c.PublicURL) == "" {
		return errors.New("tunnel_command needs public_url, the address that the tunnel serves")
	}
	c.Agent = strings.ToLower(c.Agent)
	agents := make(map[string]Agent, len(c.Agents))
	for typed, agent := range c.Agents {
		name := strings.ToLower(typed)
		if _, twice := agents[name]; twice || !agentName().MatchString(name) {
			return fmt.Errorf("agents.%s: a name is unique and has up to 32 letters, digits, - and _", typed)
		}
		if len(agent.Command) == 0 || agent.Command[0] == "" {
			return fmt.Errorf(`agents.%s: command is missing; write it as command = ["/path/to/program"]`, typed)
		}
		agent.Protocol = strings.ToLower(agent.Protocol)
		agents[name] = agent
	}
	c.Agents = agents
	if err := cmp.Or(c.LSP.check(), c.Confine.check()); err != nil {
		return err
	}
	for i, typed := range c.PushAllow {
		var err error
		c.PushAllow[i], err = Origin("push_allow", typed)
		if err != nil {
			return err
		}
	}
	if err := c.Normalize(); err != nil {
		return err
	}
	return c.Previews.check(c.PublicURL, c.AppURL, c.Relay)
}
