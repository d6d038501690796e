package lsp

import (
	"fmt"

	"rcd/internal/protocol"
)

// A Result is what one language's server says of a session's files.
type Result struct {
	Language string
	// Order is higher for a result that came later.
	Order uint64
	// Checked says that Diagnostics is current. Unknown says what is not known, and why.
	Checked     bool
	Diagnostics []Diagnostic
	Unknown     string
	// Unasked counts the files that the changes may have broken, and that there was no time to ask about.
	Unasked int
	// Missing says that the server is not installed, and Busy that it may yet answer.
	Missing, Busy bool
	// Warning describes a fault of the server that did not stop the check.
	Warning string
}

// Doubt words Unknown as a sentence, or is empty.
func (r Result) Doubt() string {
	switch {
	case r.Unknown == "":
		return ""
	case r.Missing:
		return fmt.Sprintf("There is no language server for %s: %s.", r.Language, r.Unknown)
	case r.Checked:
		return fmt.Sprintf("The %s server's result is incomplete: %s.", r.Language, r.Unknown)
	}
	return fmt.Sprintf("The %s server's result is unknown: %s.", r.Language, r.Unknown)
}

// Count totals a result's new diagnostics.
func (r Result) Count() protocol.DiagnosticCount {
	count := protocol.DiagnosticCount{Unknown: r.Unknown != ""}
	for _, d := range r.Diagnostics {
		switch {
		case d.Old:
		case d.Level == protocol.LevelError:
			count.Errors++
		case d.Level == protocol.LevelWarning:
			count.Warnings++
		}
	}
	return count
}
