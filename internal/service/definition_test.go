package service

import (
	"reflect"
	"strings"
	"testing"

	"howett.net/plist"
)

func TestPlist(t *testing.T) {
	const awkward = `/Users/me/My <Tools> & "{{more}}" 日本`
	text, err := Definition{awkward + "/rcd", map[string]string{"PATH": awkward + ":/bin"}, 30, "state 00"}.plist()
	if err != nil {
		t.Fatal(err)
	}
	var got map[string]any
	if format, err := plist.Unmarshal([]byte(text), &got); err != nil || format != plist.XMLFormat {
		t.Fatalf("format %d, %v in:\n%s", format, err, text)
	}
	want := map[string]any{
		"Label":                name,
		"ProgramArguments":     []any{awkward + "/rcd", "run", "--service", "--continue"},
		"EnvironmentVariables": map[string]any{"PATH": awkward + ":/bin"},
		"RunAtLoad":            true,
		"KeepAlive":            map[string]any{"SuccessfulExit": false},
		"AbandonProcessGroup":  true,
		"ExitTimeOut":          uint64(30),
		"ProcessType":          "Interactive",
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("parsed as %v\nwant %v", got, want)
	}
	if strings.Contains(text, "{{") {
		t.Error("the service library would expand part of the text")
	}
}

func TestTextThatAFileCannotHoldIsRefused(t *testing.T) {
	for _, path := range []string{"/bin\nExecStartPre=/bin/evil", "/caf\xe9"} {
		d := Definition{Executable: "/bin/rcd", Env: map[string]string{"PATH": path}}
		for _, render := range []func() (string, error){d.unit, d.plist} {
			if text, err := render(); err == nil {
				t.Errorf("PATH=%q gave:\n%s", path, text)
			}
		}
	}
	if text, err := (Definition{Executable: "/it's/rcd"}).unit(); err == nil {
		t.Errorf("a path that systemd rejects gave:\n%s", text)
	}
}
