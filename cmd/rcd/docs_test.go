package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

const (
	readme       = "../../README.md"
	commandsPage = "../../docs/cli.md"
)

var (
	fence    = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	codeSpan = regexp.MustCompile("`([^`]+)`")
	// A call ends where the shell's next command or a comment begins.
	rcdCall = regexp.MustCompile(`(?:^|[ (])rcd((?: +[^\s#|&;)>]+)+)`)
	quoted  = regexp.MustCompile(`'[^']*'|"[^"]*"`)
	link    = regexp.MustCompile(`\]\(([^)]+)\)|src="([^"]+)"`)
	heading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	word    = regexp.MustCompile(`^[a-z][a-z-]*$`)
)

// labels begin like a call, but are constants of the encryption.
var labels = []string{"rcd pairing key", "rcd pairing id", "rcd channel"}

// pages returns the text of the README and of each page of the manual, by path.
func pages(t *testing.T) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob("../../docs/*.md")
	texts := map[string]string{}
	for _, path := range append(paths, readme) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[path] = string(text)
	}
	return texts
}

// code returns a page's inline code, and the lines of its shell examples.
func code(page string) (lines []string) {
	for _, block := range fence.FindAllStringSubmatch(page, -1) {
		if block[1] == "sh" || block[1] == "console" {
			lines = append(lines, strings.Split(strings.ReplaceAll(block[2], "\\\n", " "), "\n")...)
		}
	}
	for _, span := range codeSpan.FindAllStringSubmatch(fence.ReplaceAllString(page, ""), -1) {
		lines = append(lines, strings.ReplaceAll(span[1], "\n", " "))
	}
	return slices.DeleteFunc(lines, func(line string) bool { return slices.Contains(labels, line) })
}

// resolve returns the command that words name, and the first word that is no command or flag of it.
func resolve(cmd *cobra.Command, words []string) (_ *cobra.Command, unknown string) {
	for i := 0; i < len(words) && words[i] != "--" && !cmd.DisableFlagParsing; i++ {
		typed, _, hasValue := strings.Cut(strings.Trim(words[i], "[],…"), "=")
		cmd.InitDefaultHelpFlag()
		if name, isFlag := strings.CutPrefix(strings.TrimSuffix(typed, "["), "-"); isFlag && name != "" {
			flag := cmd.Flags().Lookup(name[1:])
			if len(name) == 1 {
				flag = cmd.Flags().ShorthandLookup(name)
			}
			if flag == nil {
				return cmd, typed
			} else if flag.NoOptDefVal == "" && !hasValue {
				i++
			}
		} else if word.MatchString(typed) && cmd.HasSubCommands() {
			below, _, _ := cmd.Find([]string{typed})
			if below == cmd {
				return cmd, typed
			}
			cmd = below
		}
	}
	return cmd, ""
}

func TestTheManualNamesOnlyRealCommandsAndAllOfThem(t *testing.T) {
	root := newRoot()
	var listed []*cobra.Command
	for path, page := range pages(t) {
		for _, line := range code(page) {
			line, _, _ = strings.Cut(quoted.ReplaceAllString(line, "TEXT"), " # ")
			for _, call := range rcdCall.FindAllStringSubmatch(line, -1) {
				cmd, unknown := resolve(root, strings.Fields(call[1]))
				if unknown != "" {
					t.Errorf("%s: %s has no %s, in: %s", path, cmd.CommandPath(), unknown, line)
				}
				if path == commandsPage {
					listed = append(listed, cmd)
				}
			}
			takesIt := func(cmd *cobra.Command) bool {
				_, unknown := resolve(cmd, strings.Fields(line))
				return unknown == ""
			}
			// On that page, a flag that stands alone is rcd's too.
			if path == commandsPage && strings.HasPrefix(line, "--") && !slices.ContainsFunc(visible(root), takesIt) {
				t.Errorf("%s: no command takes %s", path, line)
			}
		}
	}
	for _, cmd := range visible(root) {
		if !slices.Contains(listed, cmd) && !cmd.HasSubCommands() && cmd.Parent().Name() != "completion" {
			t.Errorf("%s lacks %s", commandsPage, cmd.CommandPath())
		}
	}
}

func visible(parent *cobra.Command) (all []*cobra.Command) {
	for _, cmd := range parent.Commands() {
		if cmd.IsAvailableCommand() {
			all = append(append(all, cmd), visible(cmd)...)
		}
	}
	return all
}

func TestTheManualsLinksResolve(t *testing.T) {
	texts := pages(t)
	punctuation := regexp.MustCompile(`[^\w -]`)
	for path, page := range texts {
		if name := "(docs/" + filepath.Base(path) + ")"; path != readme && !strings.Contains(texts[readme], name) {
			t.Errorf("the README does not list %s", name)
		}
		prose := codeSpan.ReplaceAllString(fence.ReplaceAllString(page, ""), "code")
		for _, found := range link.FindAllStringSubmatch(prose, -1) {
			target := found[1] + found[2]
			if strings.Contains(target, "://") {
				continue
			}
			file, anchor, _ := strings.Cut(target, "#")
			if file == "" {
				file = filepath.Base(path)
			}
			text, err := os.ReadFile(filepath.Join(filepath.Dir(path), file))
			hasAnchor := func(title []string) bool {
				words := punctuation.ReplaceAllString(strings.ToLower(title[1]), "")
				return strings.ReplaceAll(words, " ", "-") == anchor
			}
			headings := heading.FindAllStringSubmatch(string(text), -1)
			if err != nil || anchor != "" && !slices.ContainsFunc(headings, hasAnchor) {
				t.Errorf("%s: the link to %s leads nowhere", path, target)
			}
		}
	}
}
