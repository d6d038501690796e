package service

import (
	"os"
	"path/filepath"
	"testing"
)

// faultyLaunchctl has a job that is disabled, and that is still leaving at the first try to load it.
const faultyLaunchctl = `#!/bin/sh
case $1 in
bootout) : >"$0.out" ;;
enable) : >"$0.enabled" ;;
bootstrap)
	test -e "$0.enabled" && test -e "$0.gone" && : >"$0.loaded" && exit
	test -e "$0.out" && : >"$0.gone"
	echo 'Bootstrap failed: 5: Input/output error' >&2
	exit 5
esac
`

func TestLaunchdStartsAJobThatIsDisabledOrStillLeaving(t *testing.T) {
	launchctl := filepath.Join(t.TempDir(), "launchctl")
	if err := os.WriteFile(launchctl, []byte(faultyLaunchctl), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", filepath.Dir(launchctl))
	if err := (Manager{File: "rcd.plist", platform: launchd}).Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(launchctl + ".loaded"); err != nil {
		t.Errorf("the job was not loaded: %v", err)
	}
}
