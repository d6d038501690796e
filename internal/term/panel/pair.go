package panel

import (
	"fmt"
	"math"
	"os"
	"strings"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/term/console"
)

// LinkWarnings says why a phone could not use a pairing link now.
func LinkWarnings(bridge protocol.Bridge) []protocol.Problem {
	var warnings []protocol.Problem
	if bridge.LocalOnly {
		warnings = append(warnings, localOnly)
	}
	if bridge.State != protocol.BridgeConnected {
		warnings = append(warnings, protocol.Problem{
			Level:   protocol.LevelWarning,
			Message: "This machine cannot be reached yet, and the link works only once it can.",
			Remedy:  "For the cause, run: rcd doctor",
		})
	}
	if problem, unproved := addressProblem(bridge); unproved {
		warnings = append(warnings, problem)
	}
	return warnings
}

// PrintPairing prints a link, then its QR code. The code comes last so that it
// cannot scroll away, with the warnings beside it.
func PrintPairing(out *os.File, pairing protocol.Pairing, bridge protocol.Bridge, lightTerminal bool) error {
	qr, err := encode(pairing.URL)
	if err != nil {
		return err
	}
	styles := console.NewStyles(console.Coloured(out))
	url := plain.Line(pairing.URL)
	width, height := console.Size(out)
	if console.IsTerminal(out) {
		url = hyperlink(url, url)
		height-- // the shell's prompt takes a row
	} else {
		width, height = max(width, len(qr)+2*fullMargin), math.MaxInt
	}
	notes := func(width int) []string {
		until := pairing.Expires.Local().Format("15:04")
		rows := wrap("Scan to pair a phone. The code works once, until "+until+".", width, styles.Strong.Render)
		if !works(bridge) {
			rows = wrap(notWorking+" It lasts until "+until+".", width, styles.Warning.Render)
		}
		for _, warning := range LinkWarnings(bridge) {
			rows = append(rows, problemRows(warning, width, styles)...)
		}
		return rows
	}
	rows := notes(width)
	if margin, ok := qr.fit(width, height); !ok {
		rows = append(rows, wrap(qr.tooSmall(width, height), width, styles.Warning.Render)...)
	} else if w, h := qr.cells(margin); len(rows)+h > height && width-w-gutter >= minNotesWidth {
		rows = beside(qr.draw(margin, styles, lightTerminal), notes(width-w-gutter))
	} else {
		rows = append(rows, qr.draw(margin, styles, lightTerminal)...)
	}
	_, err = fmt.Fprintf(out, "%s\n%s\n", url, strings.Join(rows, "\n"))
	return err
}

// PrintCode prints a link's QR code on a terminal, or says why it does not fit.
func PrintCode(out *os.File, url string, lightTerminal bool) error {
	qr, err := encode(url)
	if err != nil {
		return err
	}
	width, height := console.Size(out)
	height-- // the shell's prompt takes a row
	rows := []string{qr.tooSmall(width, height)}
	if margin, ok := qr.fit(width, height); ok {
		rows = qr.draw(margin, console.NewStyles(console.Coloured(out)), lightTerminal)
	}
	_, err = fmt.Fprintln(out, strings.Join(rows, "\n"))
	return err
}
