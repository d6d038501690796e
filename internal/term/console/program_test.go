package console

import (
	"testing"

	tea "charm.land/bubbletea/v2"
)

func TestEachReplyEndsOnlyTheOldestRoundTrip(t *testing.T) {
	var under trips
	query, reply, key := tea.RequestCursorPosition(), tea.CursorPositionMsg{}, tea.KeyPressMsg{Code: 'y'}
	for i, step := range [][2]tea.Msg{
		{reply, nil}, {RoundTrip{"first"}, query}, {RoundTrip{"second"}, query},
		{tea.KeyPressMsg{Code: tea.KeyF3}, nil}, {reply, "first"}, {key, key}, {reply, "second"}, {reply, nil},
	} {
		if got := under.filter(nil, step[0]); got != step[1] {
			t.Errorf("step %d: %#v became %#v, want %#v", i, step[0], got, step[1])
		}
	}
	for range 2 * mostTrips {
		under.filter(nil, RoundTrip{})
	}
	if len(under.owed) != mostTrips {
		t.Errorf("a silent terminal owes %d replies", len(under.owed))
	}
}
