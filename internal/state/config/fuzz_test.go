package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// FuzzLoad wants a file to be refused by name or else usable, and to mean the same as Windows would save it.
func FuzzLoad(f *testing.F) {
	f.Add(`public_url = "HTTPS://Desk.test/"
keep_awake = "Mains"
checkpoint_limit = "2 GiB"
[[previews.tunnels]]
url = "https://*.preview.test"
port = 7434
[confine]
hosts = ["*.corp.test", "localhost:5432"]
read = ["/data/../sets"]
memory = "500 MB"
`)
	f.Add("lan = false\nterminal = true\napp_url = 'me.test/rcd'\n[agents.Mine]\ncommand = ['a']\n[lsp.servers.go]\n")
	path := filepath.Join(f.TempDir(), "config.toml")
	load := func(t *testing.T, text string) (Config, error) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return Load(path)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := load(t, text)
		if err != nil {
			if !strings.Contains(err.Error(), path) || Remedy(err) == "" {
				t.Errorf("the refusal names no file: %v", err)
			}
			return
		}
		spelled := c.Remote
		if err := spelled.Normalize(); err != nil || spelled != c.Remote {
			t.Errorf("%+v is spelled again as %+v, %v", c.Remote, spelled, err)
		}
		for _, tunnel := range c.Previews.Tunnels {
			if tunnel.URL == c.PublicURL || tunnel.URL == c.Relay || !isSecure(tunnel.URL) {
				t.Errorf("previews would be at %q", tunnel.URL)
			}
		}
		isPlain := !strings.ContainsAny(text, "\r\ufeff\ufffd") && !strings.Contains(text, `"""`) &&
			!strings.Contains(text, "'''") && !strings.Contains(text, "nan")
		if !isPlain {
			return
		}
		saved, err := load(t, "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"))
		if err != nil || !reflect.DeepEqual(saved, c) {
			t.Errorf("with a BOM and CRLF, %+v becomes %+v, %v", c, saved, err)
		}
	})
}
