package tunnels

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/tailnet"
)

// TestTailscaleIsRecorded writes the recordings anew, as after a change of the pinned version.
func TestTailscaleIsRecorded(t *testing.T) {
	if os.Getenv("RCD_RECORD") == "" {
		t.Skip("RCD_RECORD=1 make tailscale runs this")
	}
	desk := tailnet.New(t).NewNode("desk")
	record := func(name, output string) {
		output = strings.NewReplacer(desk.Programs, "/usr/bin", desk.Socket, "/run/tailscaled.sock").Replace(output)
		harness.Check(t, os.WriteFile(filepath.Join(harness.TailscaleRecordings(), name), []byte(output), 0o644))
	}
	status := func(name string) { record(name+".json", desk.Run("status", "--json", "--peers=false")) }
	foreground := func(command string) {
		before := desk.Routes()
		kill := harness.Background(t, desk.Host.Program(desk.Programs+"/tailscale", "--socket="+desk.Socket,
			command, "--https=443", "http://127.0.0.1:7433"))
		harness.Eventually(t, "the route", func() bool { return desk.Routes() != before })
		record("routes-"+command+".json", desk.Routes())
		kill()
		desk.AwaitRoutes(before)
	}
	status("logged-out")
	desk.LogIn()
	status("no-https")
	desk.Grant("https")
	status("no-funnel")
	desk.Grant("https", "funnel")
	status("ready")
	record("routes-none.json", desk.Routes())
	foreground("serve")
	foreground("funnel")
	record("not-operator.txt", asNobody(desk, "serve", "--https=443", "http://127.0.0.1:7433").Stderr)
	desk.Run("set", "--shields-up")
	record("shields-up.txt", desk.Try("funnel", "--https=443", "http://127.0.0.1:7433").Stderr)
	desk.Run("set", "--shields-up=false")
	desk.Run("serve", "--bg", "--set-path=/wiki", "3000")
	desk.Run("serve", "--bg", "--tcp=8443", "22")
	record("routes-others.json", desk.Routes())
	desk.Run("down")
	status("stopped")
	desk.Kill()
	record("no-daemon.txt", desk.Try("status", "--json").Stderr)
}

// asNobody runs tailscale as a user who is neither root nor the operator. That takes real root.
func asNobody(d *tailnet.Node, args ...string) harness.Result {
	d.Host.T.Helper()
	const nobody = 65534
	harness.Check(d.Host.T, os.Chmod(d.Host.Dir, 0o711))
	cmd := d.Host.Program(d.Programs+"/tailscale", append([]string{"--socket=" + d.Socket}, args...)...)
	cmd.Dir = "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	return d.Host.Finish(cmd)
}
