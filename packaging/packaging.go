// Package packaging holds the files that service managers read, with blanks for os.Expand to fill.
package packaging

import _ "embed" // for the files

// Unit is the systemd user unit.
//
//go:embed rcd.service.in
var Unit string

// Plist is the launchd agent.
//
//go:embed rcd.plist.in
var Plist string
