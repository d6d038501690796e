package screen

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"rcd/internal/protocol"
	"rcd/internal/state/keyfile"
)

const secret = "sk-0123456789"

func newScreen(t testing.TB) *Screen {
	t.Setenv("A_TOKEN", secret)
	t.Setenv("PEM_KEY", "first line\nsecond line")
	masker := (&keyfile.Ring{}).Masker()
	return New(func() Masker { return masker })
}

func TestWhatIsLeftOnTheScreen(t *testing.T) {
	nearlyFull := strings.Repeat(".", maxCells-4)
	for name, c := range map[string]struct{ printed, want string }{
		"nothing":           {"", ""},
		"line ends":         {"a\r\n\nb", "a\n\nb\n"},
		"a progress bar":    {"10%\r55%\r\x1b[Kdone\n", "done\n"},
		"a spinner":         {"wait |\b/\b.\n", "wait .\n"},
		"a region redrawn":  {"kept\nrun a\nrun b\n\x1b[2A\x1b[Jok a\n", "kept\nok a\n"},
		"one line redrawn":  {"a 1\nb 1\n\x1b[2A\x1b[2Ka 2\x1b[2B\r", "a 2\nb 1\n"},
		"a cleared screen":  {"old\n\x1b[2J\x1b[3J\x1b[H\x1bcnew\n", "old\nnew\n"},
		"Vite's clearing":   {"old\n" + strings.Repeat("\n", Rows-1) + "\x1b[1;1H\x1b[0Jnew\n", "old\nnew\n"},
		"long colour":       {"\x1b[1;91ma\n\x1b[22mb\x1b[mc", "\x1b[0;1;31ma\x1b[0m\n\x1b[0;31mb\x1b[0mc\n"},
		"hidden text":       {"\x1b[8;30ma\x1b[48;5;1mb\x1b[38;2;1;31;2mc\x1b[38:2::1:2:31md\x1b[4:2me", "abcde\n"},
		"an indexed colour": {"\x1b[38;5;10;1ma", "\x1b[0;1;32ma\x1b[0m\n"},
		"the clipboard":     {"a\x1b]52;c;aGk=\x07b\x1bPtmux;x\x1b\\c\x1b[6n\x1b[?1049h\x1b[>4;2m\ad", "abcd\n"},
		"a link":            {"\x1b]8;;http://x\x1b\\text\x1b]8;;\x1b\\", "text\n"},
		"other encodings":   {"caf\xe9\n\u009b2J\u202eé日", "caf\ufffd\n\ufffd2J\ufffdé日\n"},
		"a secret":          {"is " + secret + " or sk-01", "is [A_TOKEN] or sk-01\n"},
		"a coloured secret": {"\x1b[31m\x1b[Ksk-\x1b[m\x1b[K0123456789\n", "[A_TOKEN]\n"},
		"a secret of lines": {"first line\nsecond line\n", "[PEM_KEY]\n"},
		"a broken secret":   {nearlyFull + secret, nearlyFull + "[A_T\nOKEN]\n"},
	} {
		whole, bytewise := newScreen(t), newScreen(t)
		whole.Write([]byte(c.printed))
		for i := range len(c.printed) {
			bytewise.Write([]byte{c.printed[i]})
		}
		for _, s := range []*Screen{whole, bytewise} {
			s.Close()
			if got := s.Last(MaxKept); got.Text != c.want || got.Lines != strings.Count(c.want, "\n") {
				t.Errorf("%s: got %q in %d lines, want %q", name, got.Text, got.Lines, c.want)
			}
		}
	}
}

func TestTheStartOfASecretIsNotShownWhileItArrives(t *testing.T) {
	s := newScreen(t)
	s.Write([]byte("key: " + secret[:10]))
	if got := s.Last(MaxKept).Text; got != "key: \n" {
		t.Errorf("got %q", got)
	}
}

func TestTheEndIsKeptAndTheRestCounted(t *testing.T) {
	s := newScreen(t)
	for n := 1; n <= 200_000; n++ {
		s.Write(fmt.Appendln(nil, n))
		if n%33_333 != 0 {
			continue
		}
		got := s.Last(MaxKept)
		first, last := fmt.Sprintln(got.Dropped+1), fmt.Sprintln(n)
		if !strings.HasPrefix(got.Text, first) || !strings.HasSuffix(got.Ending, last) || got.Lines != n {
			t.Fatalf("after %d lines: %d lines, %d dropped, from %.20q", n, got.Lines, got.Dropped, got.Text)
		}
		if got.Dropped > 0 && len(got.Text) < MaxKept-len(last) {
			t.Fatalf("after %d lines only %d bytes are kept", n, len(got.Text))
		}
	}
}

var penCode = regexp.MustCompile(`\x1b\[0(;[12])?(;3[1-6])?m`)

func checkInertAndBounded(t *testing.T, s *Screen) {
	t.Helper()
	got := s.Last(MaxKept)
	active := func(r rune) bool { return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
	switch bare := penCode.ReplaceAllString(got.Text, ""); {
	case !utf8.ValidString(bare) || strings.ContainsFunc(bare, active):
		t.Fatalf("a control character or a stray byte got through: %.300q", bare)
	case strings.Contains(bare, secret):
		t.Fatal("the secret got through")
	case len(got.Text) > MaxKept || len(got.Ending) > protocol.MaxInline || got.Dropped < 0:
		t.Fatalf("%d bytes, an ending of %d, %d lines dropped", len(got.Text), len(got.Ending), got.Dropped)
	case len(s.settled) > 2*MaxKept || len(s.rows) > Rows:
		t.Fatalf("it holds %d bytes and %d rows", len(s.settled), len(s.rows))
	}
}

func TestRandomOutputStaysInertAndBounded(t *testing.T) {
	words := []string{
		"\x1b", "\x1b[", "\x1b]52;", "\x07", "\n", "\r", "\b", "999999999999999999999",
		"3", "1", "38", "5", ";", ":", "m",
		"A", "B", "C", "D", "E", "F", "G", "J", "K", "\x9b", "\xc2", "\xf0\x9f", "日", secret, secret[:5], secret[5:],
		strings.Repeat("\x1b[1;31m𝒳\x1b[2;32m𝒳", 600),
	}
	for seed := range uint64(4) {
		random, s := rand.New(rand.NewPCG(seed, 0)), newScreen(t)
		for range 3 {
			for range 1000 {
				s.Write([]byte(words[random.IntN(len(words))]))
				if random.IntN(8) == 0 {
					s.Write([]byte{byte(random.Uint32())})
				}
			}
			checkInertAndBounded(t, s)
		}
	}
}

func FuzzScreen(f *testing.F) {
	f.Add([]byte("a\x1b[31mb\x1b[2A\x1b]52;c;aGk=\x07\r\n" + secret))
	f.Fuzz(func(t *testing.T, printed []byte) {
		s := newScreen(t)
		s.Write(printed)
		s.Close()
		checkInertAndBounded(t, s)
	})
}
