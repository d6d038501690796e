package panel

import (
	"encoding/base32"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"rcd/e2e/harness/qrscan"
	"rcd/internal/base/version"
	"rcd/internal/protocol"
	"rcd/internal/term/console"
)

func pairingURL(random *rand.Rand, base string) string {
	secret := make([]byte, 48)
	for i := range secret {
		secret[i] = byte(random.Uint32())
	}
	return base + "/#1" + base32.StdEncoding.WithPadding(base32.NoPadding).EncodeToString(secret)
}

func exampleView(t *testing.T, url string, width, height int, colour bool) *view {
	t.Helper()
	qr, err := encode(url)
	if err != nil {
		t.Fatal(err)
	}
	now := time.Now()
	return &view{
		styles: console.NewStyles(colour), width: width, height: height, now: now,
		pairing: &protocol.Pairing{URL: url}, code: qr, pairScreen: true,
		model: model{
			synced: true,
			machine: protocol.Machine{
				Name: "laptop", Version: version.Version,
				Bridge: protocol.Bridge{
					State: protocol.BridgeConnected, Transport: "ws", URL: "http://192.168.1.20:7433",
				},
				Workspaces: []protocol.Workspace{{
					Dir: "/home/me/プロジェクト", Name: "プロジェクト", Mode: protocol.ModeWorktree, Branch: "main",
				}},
				Agents: []protocol.Agent{{Name: "claude", Available: true}},
			},
			sessions: []protocol.Session{{
				ID: "a1b2c3d4", Slug: "fix-login", Title: "Fix login", State: protocol.Working,
				Activity: "Editing src/a.go", Since: now.Add(-192 * time.Second),
			}},
		},
	}
}

func (v *view) render() []string { return v.crop(v.layout()) }

func (v *view) text() string { return ansi.Strip(strings.Join(v.render(), "\n")) }

func TestCodeIsWholeOrAbsentAtAnySize(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	shown := 0
	for range 40 {
		url := pairingURL(random, "https://"+strings.Repeat("x", 5+random.IntN(90))+".example")
		v := exampleView(t, url, 1+random.IntN(160), 1+random.IntN(70), true)
		rows := v.render()
		if len(rows) != v.height {
			t.Fatalf("%dx%d: drew %d rows", v.width, v.height, len(rows))
		}
		for _, row := range rows {
			if ansi.StringWidth(row) > v.width {
				t.Fatalf("%dx%d: too wide: %q", v.width, v.height, row)
			}
		}
		screen := strings.Join(rows, "\n")
		if _, fits := v.code.fit(v.width, v.height); fits != strings.Contains(screen, "█") {
			t.Fatalf("%dx%d: fits is %v, yet drew:\n%s", v.width, v.height, fits, screen)
		} else if !fits {
			continue
		}
		shown++
		for _, theme := range []qrscan.Theme{qrscan.Dark, qrscan.Light} {
			if got, err := qrscan.Scan(screen, theme); got != url {
				t.Errorf("%dx%d on %v: scanned %q, %v:\n%s", v.width, v.height, theme, got, err, screen)
			}
		}
	}
	if shown < 15 {
		t.Errorf("only %d of the sizes showed a code", shown)
	}
}

func TestSmallWindowSaysWhatItNeeds(t *testing.T) {
	url := pairingURL(rand.New(rand.NewPCG(1, 2)), "http://192.168.1.20:7433")
	v := exampleView(t, url, 80, 12, true)
	var rows, columns int
	if _, err := fmt.Sscanf(v.text(), "The QR code needs %d rows and %d columns", &rows, &columns); err != nil {
		t.Fatalf("%v in:\n%s", err, v.text())
	}
	v.width, v.height = columns, rows
	if got, err := qrscan.Scan(strings.Join(v.render(), "\n"), qrscan.Dark); got != url {
		t.Errorf("at the size asked for, scanned %q, %v", got, err)
	}
}

func TestWithoutColourTheCodeScansOnEitherBackground(t *testing.T) {
	url := pairingURL(rand.New(rand.NewPCG(3, 4)), "https://laptop.example")
	for light, theme := range map[bool]qrscan.Theme{false: qrscan.Dark, true: qrscan.Light} {
		v := exampleView(t, url, 80, 24, false)
		v.lightTerminal = light
		screen := strings.Join(v.render(), "\n")
		if got, err := qrscan.Scan(screen, theme); got != url {
			t.Errorf("light=%v: scanned %q, %v", light, got, err)
		}
		if strings.Contains(screen, "\x1b[") {
			t.Errorf("light=%v: the screen has colour", light)
		}
		if !strings.Contains(screen, "\x1b]8;id=pair;"+url+"\a") {
			t.Errorf("light=%v: the URL is not a link", light)
		}
	}
}

func TestWaitingSessionComesFirstAndTheRestScroll(t *testing.T) {
	v := exampleView(t, "http://x", 80, 24, true)
	v.pairScreen = false
	for i := range 40 {
		v.sessions = append(v.sessions, protocol.Session{
			Title: fmt.Sprint("old ", i), State: protocol.Stopped, Since: v.now,
		})
	}
	v.sessions = append(v.sessions, protocol.Session{Title: "Deploy", State: protocol.Waiting, Since: v.now,
		Approvals: []protocol.Approval{{Tool: "Bash", Summary: "make deploy"}}})
	for _, want := range []string{"Bash: make deploy", "3m12s", "Editing src/a.go", "more lines", "プロジェクト"} {
		if !strings.Contains(v.text(), want) {
			t.Errorf("%q is missing from:\n%s", want, v.text())
		}
	}
	v.status.GotoBottom()
	if !strings.Contains(v.text(), "old 39") {
		t.Errorf("scrolling does not reach the last session:\n%s", v.text())
	}
}

func TestOthersTextCannotDriveTheTerminal(t *testing.T) {
	const evil = "a\x1b[2J\u009b\r\n\a\u202e"
	v := exampleView(t, "http://x", 200, 60, false)
	v.pairing = nil
	v.machine = protocol.Machine{
		Name: evil, Version: evil,
		Bridge: protocol.Bridge{
			State: evil, URL: evil, Error: &protocol.Error{Message: evil, Remedy: evil, Gate: evil},
		},
		Workspaces: []protocol.Workspace{{Dir: evil, Name: evil, Mode: evil, Branch: evil}},
		Devices:    []protocol.Device{{Name: evil}},
		Problems:   []protocol.Problem{{Level: evil, Message: evil + "!", Remedy: evil}},
	}
	v.sessions = []protocol.Session{{ID: evil, Slug: evil, Title: evil, State: evil, Activity: evil,
		Approvals: []protocol.Approval{{ID: evil, Tool: evil, Summary: evil}}}}
	v.news = pairedNews(protocol.Device{ID: evil, Name: evil})
	v.newsUntil = v.now.Add(time.Hour)
	for _, row := range append(v.render(), v.facts()...) {
		if strings.ContainsAny(row, "\x1b\u009b\r\n\a\u202e") {
			t.Errorf("not inert: %q", row)
		}
	}
}

func TestLANWithoutANetworkIsNotToldToUseLAN(t *testing.T) {
	noLAN := protocol.Problem{Code: "no-lan", Message: "no address"}
	machine := protocol.Machine{
		Version: version.Version, Bridge: protocol.Bridge{LocalOnly: true}, Problems: []protocol.Problem{noLAN},
	}
	if got := problems(machine); len(got) != 1 || got[0] != noLAN {
		t.Errorf("problems = %+v", got)
	}
}
