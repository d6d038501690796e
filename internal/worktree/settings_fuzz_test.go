package worktree

import "testing"

// FuzzSettings wants the check that a whole .rcd.toml names never to be missed by the quicker look for one.
func FuzzSettings(f *testing.F) {
	f.Add("setup = 'npm ci'\r\nCheck = '''\r\nmake\r\nmake test'''\r\ncheck_retries = 2\r\ntimeout = '1H'\r\n")
	f.Add(`"\u0063heck" = "make test"`)
	f.Fuzz(func(t *testing.T, text string) {
		whole, err := parseSettings("file", text)
		if err != nil {
			if whole.Setup+whole.Teardown+whole.Check != "" {
				t.Errorf("a refused file still gives %+v", whole)
			}
			return
		}
		if whole.Timeout.Duration <= 0 || whole.CheckRetries < 0 {
			t.Errorf("%q gives %+v", text, whole)
		}
		if quick, err := parseForCheck("file", text); err != nil || quick.Check != whole.Check {
			t.Errorf("%q has the check %q, and a merge would get %q, %v", text, whole.Check, quick.Check, err)
		}
	})
}
