package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

// The exit codes of rcd lsp check, beside 1 for a command that failed.
const (
	exitHasErrors     = 2
	exitErrorsUnknown = 3
)

func init() { register(newLSP) }

func newLSP(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "lsp", Short: "Show, ask and reload the language servers"}
	cmd.AddCommand(
		newLSPStatus(a, "status", "List the languages, and the servers that have been started",
			protocol.GetLanguageServers),
		newLSPCheck(a),
		newLSPStatus(a, "reload", "Apply changed settings, stop every server and forget failures",
			protocol.ReloadLanguageServers),
	)
	return cmd
}

func newLSPStatus(a *app, use, short string, op protocol.Op[protocol.None, protocol.LanguageServers]) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		status, err := call(cmd.Context(), a, op, protocol.None{})
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(status)
		case !status.Enabled:
			fmt.Println("Language servers are turned off, by lsp.enabled in config.toml.")
			return nil
		}
		if err := printTable(languageRows(status)); err != nil || len(status.Servers) == 0 {
			return err
		}
		list, err := call(cmd.Context(), a, protocol.ListSessions, protocol.ListArgs{Recent: true})
		if err != nil {
			return err
		}
		fmt.Println()
		return printTable(serverRows(status.Servers, list.Sessions))
	}
	return cmd
}

func languageRows(status protocol.LanguageServers) [][]string {
	rows := [][]string{{"LANGUAGE", "SERVER"}}
	for _, l := range status.Languages {
		if l.Command != nil {
			rows = append(rows, []string{l.Name, strings.Join(l.Command, " ")})
		} else {
			rows = append(rows, []string{l.Name, "none: " + l.Missing}, []string{"", l.Remedy})
		}
	}
	return rows
}

func serverRows(servers []protocol.LanguageServer, sessions []protocol.Session) [][]string {
	rows := [][]string{{"SESSION", "LANGUAGE", "STATE", "PID", "RESTARTS", "SESSION'S PROBLEMS", "LAST FAULT"}}
	for _, server := range servers {
		pid := "-"
		if server.PID != 0 {
			pid = strconv.Itoa(server.PID)
		}
		for _, s := range sessions {
			if slices.Contains(server.Sessions, s.ID) {
				rows = append(rows, []string{
					s.Slug, server.Language, string(server.State), pid, strconv.Itoa(server.Restarts),
					problemsText(s.Diagnostics), cmp.Or(server.Cause, "-"),
				})
			}
		}
	}
	return rows
}

func problemsText(count *protocol.DiagnosticCount) string {
	switch {
	case count == nil || count.Unknown && count.Errors == 0:
		return "not fully checked"
	case count.Unknown:
		return fmt.Sprintf("%d error(s) at the last check", count.Errors)
	}
	return fmt.Sprintf("%d error(s), %d warning(s)", count.Errors, count.Warnings)
}

func newLSPCheck(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check ID",
		Short: "List the problems in what a session changed or broke",
		Long: "List the problems in what a session changed or broke. It exits with 2 if the session " +
			"has errors of its own, and with 3 if that is unknown.",
		Args: cobra.ExactArgs(1),
	}
	asJSON := jsonFlag(cmd)
	fix := cmd.Flags().Bool("fix", false, "ask the agent to fix the session's own")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		report, err := call(cmd.Context(), a, protocol.CheckDiagnostics, protocol.SessionArgs{Session: args[0]})
		if err == nil && *asJSON {
			err = printJSON(report)
		} else if err == nil {
			printDiagnostics(report)
		}
		if err == nil && *fix && report.Prompt != "" {
			_, err = call(cmd.Context(), a, protocol.Send, protocol.SendArgs{Session: args[0], Text: report.Prompt})
			if err == nil {
				say("The agent has been asked to fix them.")
			}
		}
		isNewError := func(d protocol.Diagnostic) bool { return d.Level == protocol.LevelError && !d.Old }
		switch {
		case err != nil:
			return err
		case slices.ContainsFunc(report.Diagnostics, isNewError):
			return exitError{code: exitHasErrors}
		case len(report.Unknown) > 0:
			return exitError{code: exitErrorsUnknown}
		}
		return nil
	}
	return cmd
}

func printDiagnostics(report protocol.DiagnosticReport) {
	for _, d := range report.Diagnostics {
		fmt.Println(plain.Text(d.String()))
	}
	if report.More > 0 {
		fmt.Printf("(%d more left out)\n", report.More)
	}
	for _, doubt := range report.Unknown {
		say(doubt)
	}
	switch {
	case len(report.Diagnostics)+len(report.Unknown) > 0:
	case len(report.Checked) == 0:
		say("Nothing was checked: the session has changed no file that has a language server.")
	default:
		say("No problems. Checked: " + strings.Join(report.Checked, ", "))
	}
}
