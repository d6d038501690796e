package panel

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"charm.land/bubbles/v2/key"
	"charm.land/bubbles/v2/viewport"
	"github.com/charmbracelet/x/ansi"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/term/console"
)

const (
	gutter = 2
	// The narrowest columns in which the status, and the notes on pairing, read well.
	minStatusWidth = 64
	minNotesWidth  = 24
)

// A view is all that a frame of the status depends on.
type view struct {
	model
	styles        console.Styles
	owner         bool
	lost          bool
	width, height int
	now           time.Time

	pairing   *protocol.Pairing
	code      code
	pairError error
	news      string
	newsUntil time.Time
	// move is nil unless the status asks about one.
	move *moveQuestion

	pairScreen    bool
	lightTerminal bool
	status        viewport.Model
	notice        notice

	// selected is the id of the session that keys act on. If that session goes, none is selected until the person
	// moves, so that a key cannot land on its neighbour.
	selected string
	// following keeps the selected session in view. Scrolling by hand ends it.
	following bool
	// listed says that the last frame had the list of sessions.
	listed bool
}

// canPair is false too while a tunnel has not given its address.
func (v *view) canPair() bool {
	bridge := v.machine.Bridge
	return v.synced && bridge.State != protocol.BridgeRefused && (len(bridge.Addresses) == 0 || bridge.URL != "")
}

// layout puts the QR code beside or above the status where both fit, and on a screen of its own otherwise.
func (v *view) layout() []string {
	v.listed = v.synced
	if !v.synced {
		return v.fill(v.notesPage(v.banner(v.width)), v.width, v.height)
	}
	if v.pairing == nil {
		return v.fill(v.statusPage(v.width, v.pairFailure(v.width)), v.width, v.height)
	}
	codeWidth, codeHeight := v.code.cells(fullMargin)
	if rest := v.width - codeWidth - gutter; rest >= minStatusWidth && codeHeight <= v.height {
		text := v.statusPage(rest, v.invitation(rest), v.invertKey()...)
		return beside(v.code.draw(fullMargin, v.styles, v.lightTerminal), v.fill(text, rest, v.height))
	}
	if codeWidth <= v.width && codeHeight < v.height {
		above := slices.Concat(v.code.draw(fullMargin, v.styles, v.lightTerminal), v.invitation(v.width))
		all := v.statusPage(v.width, above, v.invertKey()...)
		if len(all.head)+len(all.body)+len(v.footer(v.width, all.keys)) <= v.height {
			return v.fill(all, v.width, v.height)
		}
	}
	if !v.pairScreen {
		return v.fill(v.statusPage(v.width, nil, keyPairing), v.width, v.height)
	}
	v.listed = false
	return v.pairLayout()
}

func (v *view) pairLayout() []string {
	notes := func(width int) []string {
		return slices.Concat(v.header(width), v.waiting(width), v.invitation(width), v.problemRows(width))
	}
	toStatus := worded(keyPairing, "status")
	keys := append([]key.Binding{toStatus, keyStart}, v.invertKey()...)
	if margin, ok := v.code.fit(v.width-gutter-minNotesWidth, v.height); ok {
		codeWidth, _ := v.code.cells(margin)
		rest := v.width - codeWidth - gutter
		text := v.fill(v.notesPage(notes(rest), keys...), rest, v.height)
		return beside(v.code.draw(margin, v.styles, v.lightTerminal), text)
	}
	if margin, ok := v.code.fit(v.width, v.height); ok {
		rows := v.code.draw(margin, v.styles, v.lightTerminal)
		return append(rows, v.fill(v.notesPage(notes(v.width), keys...), v.width, v.height-len(rows))...)
	}
	small := wrap(v.code.tooSmall(v.width, v.height), v.width, v.styles.Warning.Render)
	return v.fill(v.notesPage(append(small, notes(v.width)...), toStatus), v.width, v.height)
}

// notesPage is a page that stands in the place of the status.
func (v *view) notesPage(rows []string, keys ...key.Binding) page {
	return page{body: rows, keys: slices.Concat(keys, []key.Binding{v.leaveKey()}), window: &v.status}
}

func (v *view) invertKey() []key.Binding {
	if v.styles.Colour {
		return nil
	}
	return []key.Binding{keyInvert}
}

func (v *view) leaveKey() key.Binding {
	if v.owner {
		return keyStopDaemon
	}
	return keyDetach
}

func (v *view) header(width int) []string {
	bridge, style := v.machine.Bridge, v.styles.Bad
	switch bridge.State {
	case protocol.BridgeConnected:
		style = v.styles.Good
	case protocol.BridgeConnecting:
		style = v.styles.Warning
	}
	if _, unproved := addressProblem(bridge); unproved {
		style = v.styles.Warning
	}
	name := v.styles.Strong.Render("rcd") + " on " + plain.Line(v.machine.Name)
	link := style.Render("link " + linkState(bridge))
	rows := []string{name, link}
	if both := name + " · " + link + " · " + plain.Line(bridge.URL); ansi.StringWidth(both) <= width {
		rows = []string{strings.TrimSuffix(both, " · ")}
	}
	return slices.Concat(rows, v.banner(width), v.moveRows(width))
}

// waiting keeps the pairing screen from hiding a request.
func (v *view) waiting(width int) []string {
	open := 0
	for _, s := range v.sessions {
		open += len(s.Approvals)
	}
	if open == 0 {
		return nil
	}
	return wrap(fmt.Sprintf("Open approvals: %d (press a)", open), width, v.styles.Warning.Render)
}

func (v *view) invitation(width int) []string {
	rows := wrap("Scan to pair a phone, or open:", width, v.styles.Strong.Render)
	if !works(v.machine.Bridge) {
		rows = wrap(notWorking, width, v.styles.Warning.Render)
	}
	url := plain.Line(v.pairing.URL)
	for part := range strings.SplitSeq(ansi.Hardwrap(url, width, true), "\n") {
		rows = append(rows, hyperlink(url, part))
	}
	return rows
}

func (v *view) pairFailure(width int) []string {
	if v.pairError == nil || !v.canPair() {
		return nil
	}
	problem := protocol.Problem{Level: protocol.LevelError, Message: "No QR code: " + v.pairError.Error()}
	if refusal, ok := errors.AsType[*protocol.Error](v.pairError); ok {
		problem.Remedy = refusal.Remedy
	}
	return problemRows(problem, width, v.styles)
}

func (v *view) problemRows(width int) []string {
	var rows []string
	for _, problem := range problems(v.machine) {
		rows = append(rows, problemRows(problem, width, v.styles)...)
	}
	return rows
}

func problemRows(problem protocol.Problem, width int, styles console.Styles) []string {
	rows := append([]string{""}, wrap("! "+plain.Line(problem.Message), width, styles.Level(problem.Level).Render)...)
	if problem.Remedy != "" {
		for _, row := range wrap(plain.Line(problem.Remedy), max(1, width-2), unstyled) {
			rows = append(rows, "  "+row)
		}
	}
	return rows
}

// hyperlink is an OSC 8 link. The shared id makes a link on several rows one link.
func hyperlink(url, text string) string {
	return ansi.SetHyperlink(url, "id=pair") + text + ansi.ResetHyperlink()
}
