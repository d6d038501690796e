package main

import (
	"testing"

	"rcd/internal/protocol"
	"rcd/internal/term/transcript"
)

func TestACodeThatAlsoNamesSomethingElseAnswersNothing(t *testing.T) {
	open := protocol.Approval{ID: "0123456789abcdef", Session: "asking"}
	code := transcript.Code(open)
	asking := protocol.Session{ID: "asking", Approvals: []protocol.Approval{open}}
	if got, err := namedApproval([]protocol.Session{asking}, code); got.ID != open.ID || err != nil {
		t.Errorf("alone, the code names %q: %v", got.ID, err)
	}
	for _, other := range []protocol.Session{asking, {ID: code + "0000000"}, {ID: "other", Slug: code}} {
		if got, err := namedApproval([]protocol.Session{asking, other}, code); err == nil {
			t.Errorf("beside %+v, the code names %q", other, got.ID)
		}
	}
}
