package pager

import (
	"fmt"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
)

func TestScrollingReachesTheEndAndAResizeKeepsThePlace(t *testing.T) {
	var text strings.Builder
	for i := range 100 {
		fmt.Fprintf(&text, "line %02d of the text\n", i)
	}
	p := New(text.String(), 40, 10)
	shows := func(position, part string) {
		t.Helper()
		if p.Position() != position || !strings.Contains(p.View(), part) {
			t.Errorf("at %s, want %s with %q:\n%s", p.Position(), position, part, p.View())
		}
	}
	p.Update(tea.KeyPressMsg{Code: tea.KeyPgDown})
	shows("11-20 of 100", "line 19")
	p.Resize(12, 4)
	shows("21-24 of 200", "line 10")
	p.Update(tea.KeyPressMsg{Code: 'G', Text: "G"})
	shows("197-200 of 200", "line 99")
}
