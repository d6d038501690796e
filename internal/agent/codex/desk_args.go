package codex

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// A commandLine is what the user typed after `codex`, shared out between the terminal program and its app-server.
type commandLine struct {
	terminal, server []string
	// permissions are parameters of the calls that open a thread. They take the place of flags, with which a terminal
	// program that has a --remote server refuses to resume anything.
	permissions object
	// hasPrompt is set if an argument seems to be the first prompt.
	hasPrompt bool
}

// subcommands lists those that neither begin nor resume one conversation in the terminal program.
var subcommands = strings.Fields(`agents exec e review login logout mcp mcp-server plugin app app-server remote-control
	completion update doctor sandbox debug execpolicy apply a queue archive delete unarchive migrate-rollouts
	migrate-nfs-db cloud cloud-tasks exec-server responses-api-proxy stdio-to-uds features help`)

var longFlags = map[string]string{
	"-c": "--config", "-i": "--image", "-m": "--model", "-s": "--sandbox", "-C": "--cd", "-a": "--ask-for-approval",
	"--yolo": "--dangerously-bypass-approvals-and-sandbox",
}

var takesValue = []string{
	"--config", "--enable", "--disable", "--image", "--model", "--sandbox", "--cd", "--add-dir", "--ask-for-approval",
}

// permissionKeys begin the settings that count as permissions when --config gives them.
var permissionKeys = []string{"sandbox_", "approval", "default_permissions", "permissions"}

// shareArgs fails on whatever would not behave as it does bare, and so on any flag that it does not know.
func shareArgs(args []string, dir string) (commandLine, error) {
	d := division{commandLine: commandLine{permissions: object{}}, dir: dir}
	for len(args) > 0 && args[0] != "--" {
		flag, value, words := nextArg(args)
		if err := d.take(flag, value, args[:words]); err != nil {
			return commandLine{}, err
		}
		args = args[words:]
	}
	if d.resumes && d.configured != "" {
		return commandLine{}, unshareable("--config " + d.configured + " on an old conversation")
	}
	if !d.moved { // without it, Codex neither asks whether the folder is trusted nor lists only its conversations
		d.terminal = slices.Insert(d.terminal, 0, "--cd", dir)
	}
	if d.added != nil {
		d.permissions[addedRoots] = d.roots()
	}
	d.terminal = append(d.terminal, args...)
	d.hasPrompt = d.hasPrompt || len(args) > 1
	return d.commandLine, nil
}

// IsErrand implements agent.ErrandKnower.
func (driver) IsErrand(args []string) bool {
	return len(args) > 0 && slices.Contains(subcommands, args[0])
}

// nextArg reads the first argument, and says how many words it has. One that is no flag has only a value.
func nextArg(args []string) (flag, value string, words int) {
	word := args[0]
	if !strings.HasPrefix(word, "-") || word == "-" {
		return "", word, 1
	}
	flag, value, joined := strings.Cut(word, "=")
	if len(word) > 2 && longFlags[word[:2]] != "" {
		flag, value, joined = word[:2], strings.TrimPrefix(word[2:], "="), true
	}
	if long, ok := longFlags[flag]; ok {
		flag = long
	}
	if joined || len(args) == 1 || !slices.Contains(takesValue, flag) {
		return flag, value, 1
	}
	return flag, args[1], 2
}

// division is a commandLine in the making.
type division struct {
	commandLine
	// dir is the folder that Codex will work in, and added holds the values of --add-dir.
	dir   string
	added []string
	// configured is the key of a permission that --config sets.
	configured             string
	moved, resumes, worded bool
}

func (d *division) take(flag, value string, words []string) error {
	switch flag {
	case "":
		if !d.worded && slices.Contains(subcommands, value) {
			return fmt.Errorf("`codex %s` has no conversation to follow", value)
		}
		resumes := !d.worded && (value == "resume" || value == "fork")
		d.resumes, d.hasPrompt = d.resumes || resumes, !resumes
		d.worded = true
	case "--config", "--enable", "--disable", "--strict-config":
		key, _, _ := strings.Cut(value, "=")
		if slices.ContainsFunc(permissionKeys, func(start string) bool { return strings.HasPrefix(key, start) }) {
			d.configured = key
		}
		d.server = append(d.server, words...)
	case "--cd":
		d.moved, d.dir = true, absolute(value, d.dir)
	case "--image", "--model", "--search", "--no-alt-screen", "--dangerously-bypass-hook-trust", "--last", "--all",
		"--include-non-interactive":
	case "--no-daemon": // the app-server is this run's own anyway
		return nil
	default:
		return d.takePermission(flag, value)
	}
	d.terminal = append(d.terminal, words...)
	return nil
}

func (d *division) takePermission(flag, value string) error {
	var given object
	switch {
	case flag == "--add-dir" && value != "":
		d.added = append(d.added, value)
	case flag == "--sandbox" && slices.Contains([]string{"read-only", "workspace-write", fullAccess}, value):
		given = object{"sandbox": value}
	case flag == "--ask-for-approval" && (value == "on-request" || value == "never"):
		given = object{"approvalPolicy": value}
	case flag == "--dangerously-bypass-approvals-and-sandbox" && value == "":
		given = object{"sandbox": fullAccess, "approvalPolicy": "never"}
	case flag == "--approve-for-me" && value == "":
		given = object{"sandbox": "workspace-write", "approvalPolicy": "on-request", "approvalsReviewer": "auto_review"}
	default:
		return unshareable(flag)
	}
	for name, setting := range given {
		if d.permissions[name] != nil { // Codex has its own words for flags that conflict
			return unshareable(flag)
		}
		d.permissions[name] = setting
	}
	return nil
}

const (
	fullAccess = "danger-full-access"
	// addedRoots is the parameter that stands for --add-dir.
	addedRoots = "runtimeWorkspaceRoots"
)

func (d *division) roots() []string {
	roots := []string{d.dir}
	for _, path := range d.added {
		roots = append(roots, absolute(path, d.dir))
	}
	return roots
}

func absolute(path, dir string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func unshareable(what string) error {
	return fmt.Errorf("with %s, Codex cannot share its conversation", what)
}
