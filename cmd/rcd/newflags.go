package main

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"rcd/internal/protocol"
)

// newFlags are the flags that describe a new session, for rcd new and for rcd schedule add.
type newFlags struct {
	args   protocol.NewSessionArgs
	agents []string
	yes    bool
	files  *[]string
}

func addNewFlags(cmd *cobra.Command) *newFlags {
	f := &newFlags{files: fileFlag(cmd)}
	args, flags := &f.args, cmd.Flags()
	flags.StringVar(&args.Dir, "dir", "",
		"a workspace or a repository under a root; with --machine, `DIR` may be its name (default: the current one)")
	flags.StringArrayVar(&f.agents, "agent", nil, "the `NAME` of the agent to run")
	flags.StringVar(&args.Title, "title", "", "the session's title, which also names its branch")
	flags.StringVar(&args.Base, "base", "", "the branch, tag or commit to start from (default HEAD)")
	flags.StringVar(&args.Branch, "branch", "", "work on this existing local `BRANCH` instead of a new one")
	flags.StringVar(&args.Model, "model", "", "the model for the agent to use")
	flags.StringVar(&args.PermissionMode, "permission-mode", "",
		"the `MODE` to start in, such as plan (default: that of your own settings for the agent)")
	flags.BoolVar(&args.Confined, "confined", false, "run it in a sandbox, where it needs no tool approvals")
	flags.BoolVar(&args.Sandboxed, "sandboxed", false,
		"have Claude Code or Codex run commands unasked, in its own sandbox")
	flags.BoolVar(&args.OpenPR, "open-pr", false,
		"once the work is done and has passed its check, commit and push it, and open a pull request")
	flags.BoolVarP(&f.yes, "yes", "y", false, "show what a new repository or a stranger's work would run; do not ask")
	return f
}

// resolve returns the arguments that the flags and the prompt's words stand for. It opens the repository if need be,
// and uploads the files.
func (f *newFlags) resolve(ctx context.Context, a *app, words []string) (args protocol.NewSessionArgs, err error) {
	args = f.args
	if len(f.agents) > 0 {
		args.Agent, args.Rivals = f.agents[0], f.agents[1:]
	}
	args.Prompt, err = promptFrom(words)
	if err == nil && a.machine == "" {
		args.Dir, err = filepath.Abs(args.Dir)
	}
	if err == nil && args.Dir != "" {
		args.Dir, err = a.openUnderRoot(ctx, args.Dir, f.yes)
	}
	if err == nil {
		args.Attachments, err = a.upload(ctx, *f.files)
	}
	return args, err
}
