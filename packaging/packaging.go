// Package packaging holds the templates of the files that service managers read.
package packaging

import _ "embed" // for the templates

// Unit is the text/template of the systemd user unit.
//
//go:embed rcd.service.tmpl
var Unit string

// Plist is the text/template of the launchd agent.
//
//go:embed rcd.plist.tmpl
var Plist string
