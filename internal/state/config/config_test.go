package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func loadText(t *testing.T, text string) (Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func TestFileAsPeopleSaveItReadsTheSame(t *testing.T) {
	const clean = "approval_timeout = \"90s\"\nagent = \"mine\"\n[agents.mine]\nprotocol = \"claude\"\n" +
		"command = [\"/opt/é\"]\n"
	want, err := loadText(t, clean)
	if err != nil || want.ApprovalTimeout.Duration != 90*time.Second || want.Agents["mine"].Command[0] != "/opt/é" {
		t.Fatalf("read %+v: %v", want, err)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "BOM": "\ufeff" + clean, "UTF-16": utf16,
		"comment":     "#\u00a0copied\n" + clean,
		"blank lines": "\n" + strings.ReplaceAll(clean, "\n", "  \n\n"),
		"capitals": strings.NewReplacer("mine", "Mine", "claude", "Claude", "90s", "90S", "approval", "Approval").
			Replace(clean),
	} {
		if got, err := loadText(t, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: read %+v: %v", name, got, err)
		}
	}
}

func TestMistakeIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"\naproval_timeout = \"1m\"":           `line 2: unknown key "aproval_timeout"`,
		"[agents.mine]\ncomand = [\"x\"]":      `unknown key "agents.mine.comand"`,
		`approval_timeout = "soon"`:            `"soon" is not a duration`,
		`approval_timeout = 600`:               `is not a duration`,
		`approval_timeout = "0s"`:              "more than zero",
		"lan =\u00a0true":                      "line 1: it has a no-break space",
		"\nnotify_command = [\"a\u00a0b\"]":    "line 2: it has a no-break space",
		`version = 99`:                         "newer rcd",
		"[agents.mine]\nprotocol = \"claude\"": "command is missing",
	} {
		if _, err := loadText(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestAnUnknownKeyGetsTheKeysOfItsTable(t *testing.T) {
	for text, want := range map[string]string{
		"[confine]\nhost = []":      "the keys of [confine] are: hosts, read,",
		"Confine.host = []":         "the keys of [Confine] are: hosts, read,",
		"[agents.mine]\ncomand = 1": "the keys of [agents.mine] are: protocol, command",
		"[confin]\nhosts = []":      "the keys are: version,",
		"titel = true":              "the keys are: version,",
	} {
		if _, err := loadText(t, text); !strings.Contains(Remedy(err), want) {
			t.Errorf("%q: got %q, want %q", text, Remedy(err), want)
		}
	}
}
