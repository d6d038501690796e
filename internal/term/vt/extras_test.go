package vt

import "testing"

func TestExtrasAreRestoredAndReleased(t *testing.T) {
	for _, c := range []struct{ output, extras, release string }{
		{"plain", "", ""},
		{"\x1b[>1u\x1b[?2004h\x1b[<u\x1b[?2004l\x1b[>4;2m\x1b[>4m", "", ""},
		{"\x1b[>1u\x1b[>3u\x1b[=5u\x1b[>4;2m", "\x1b[>1u\x1b[>5u\x1b[>4;2m", "\x1b[<2u\x1b[>4m"},
		{"\x1b[?1049h\x1b[?2031;1000h\x1b[1m", "\x1b[?2031h", "\x1b[?2031l\x1b[?1049l\x1b[0m\x1b[?1000l"},
	} {
		screen := New(Size{80, 24})
		screen.Write([]byte(c.output))
		extras, release := string(screen.Extras()), string(screen.Release())
		if extras != c.extras || release != c.release {
			t.Errorf("%q gives the extras %q and the release %q", c.output, extras, release)
		}
	}
}

func TestTextTellsAPlaceholderFromWhatWasTyped(t *testing.T) {
	screen := New(Size{20, 1})
	screen.Write([]byte("> 世\x1b[2Cx\x1b[2mhint\x1b[0m  "))
	if rows, plain := screen.Text(); rows[0] != "> 世  xhint" || plain[0] != "> 世  x" {
		t.Errorf("got %q and %q", rows, plain)
	}
}
