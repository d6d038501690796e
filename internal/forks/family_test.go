package forks

import (
	"strings"
	"testing"

	"rcd/internal/protocol"
)

func TestKeepNamesAnOpenPullRequest(t *testing.T) {
	for state, want := range map[protocol.PullState]bool{protocol.PullOpen: true, protocol.PullClosed: false} {
		line := describeTry(protocol.Session{PullRequest: &protocol.PullRequest{Number: 12, State: state}})
		if strings.Contains(line, "#12") != want {
			t.Errorf("%s: %q", state, line)
		}
	}
}
