package tailscale

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// FuzzOutput reads any JSON as a status and as a table of routes.
func FuzzOutput(f *testing.F) {
	paths, _ := filepath.Glob("testdata/*.json")
	for _, path := range paths {
		recorded, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(recorded)
	}
	f.Fuzz(func(t *testing.T, printed []byte) {
		var n node
		if json.Unmarshal(printed, &n) == nil {
			serve, funnel := n.check(false), n.check(true)
			if funnel == nil && serve != nil || funnel != nil && funnel.Remedy == "" {
				t.Errorf("Serve gets %v, and Funnel %+v", serve, funnel)
			}
			if serve == nil && (n.BackendState != "Running" || n.name() == "") {
				t.Errorf("%+v passes as ready", n)
			}
			if n.mayFunnelOn(-1) {
				t.Errorf("%+v may funnel on what is no port", n)
			}
		}
		var routes table
		if json.Unmarshal(printed, &routes) != nil {
			return
		}
		private := route{name: "desk.tail1234.ts.net", port: 443, target: "http://127.0.0.1:7433"}
		known, _ := json.Marshal(routes)
		if routes.has(private) && strings.Contains(string(known), `"`+private.address()+`":true`) {
			t.Errorf("a route passes as private, though Funnel publishes it: %s", known)
		}
	})
}
