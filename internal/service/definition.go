package service

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"rcd/internal/protocol"
	"rcd/internal/state/home"
	"rcd/packaging"
)

// stopMargin is what the daemon may take to stop, beyond its agents' grace period.
const stopMargin = 20 * time.Second

// A Definition is what a unit or plist says. It holds no secret.
type Definition struct {
	Executable  string
	Env         map[string]string
	StopSeconds int
	Stamp       string
}

// stamp marks a service's file with its state folder, in a form that needs no escaping.
func stamp(paths home.Paths) string {
	sum := sha256.Sum256([]byte(paths.State))
	return fmt.Sprintf("state %x", sum[:6])
}

// Define describes a service that runs this program on this process's folders and PATH.
func Define(paths home.Paths, stopGrace time.Duration) (Definition, error) {
	executable, err := InstalledPath()
	if err != nil {
		return Definition{}, err
	}
	env := map[string]string{}
	if path := searchPath(); path != "" {
		env["PATH"] = path
	}
	if os.Getenv("RCD_HOME") != "" {
		env["RCD_HOME"] = paths.State
	} else if runtime.GOOS != "darwin" {
		env["XDG_CONFIG_HOME"], env["XDG_STATE_HOME"] = filepath.Dir(paths.Config), filepath.Dir(paths.State)
	}
	return Definition{executable, env, int((stopGrace + stopMargin).Seconds()), stamp(paths)}, nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// searchPath is PATH without relative entries, which would find programs in a repository.
func searchPath() string {
	var dirs []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.IsAbs(dir) {
			dirs = append(dirs, dir)
		}
	}
	return strings.Join(dirs, string(filepath.ListSeparator))
}

// Text returns the file that this system's service manager reads.
func (d Definition) Text() (string, error) {
	if runtime.GOOS == "darwin" {
		return d.plist()
	}
	return d.unit()
}

// Both formats escape "{", since the service library takes the text for a template of its own.

func (d Definition) unit() (string, error) {
	if strings.ContainsAny(d.Executable, `"'\`) {
		return "", protocol.Errorf(protocol.CodeInvalid,
			"systemd cannot run %s, whose path has a quote or a backslash", d.Executable).
			Fix("move rcd to another folder, such as ~/.local/bin")
	}
	// systemd expands "$" in neither a program's path nor an assignment.
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "{", `\x7b`).Replace
	return d.fill(packaging.Unit, `"`+escape(d.Executable)+`"`, func(name, value string) string {
		return `Environment="` + escape(name+"="+value) + "\"\n"
	})
}

func (d Definition) plist() (string, error) {
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "{", "&#123;").Replace
	return d.fill(packaging.Plist, escape(d.Executable), func(name, value string) string {
		return "\t\t<key>" + escape(name) + "</key>\n\t\t<string>" + escape(value) + "</string>\n"
	})
}

// fill completes a service's file. It takes the executable, and the lines of a variable, as that format writes them.
func (d Definition) fill(file, executable string, variable func(name, value string) string) (string, error) {
	if err := refuseUnlessPlain(d.Executable); err != nil {
		return "", err
	}
	var environment strings.Builder
	for _, name := range slices.Sorted(maps.Keys(d.Env)) {
		if err := cmp.Or(refuseUnlessPlain(name), refuseUnlessPlain(d.Env[name])); err != nil {
			return "", err
		}
		environment.WriteString(variable(name, d.Env[name]))
	}
	blanks := map[string]string{
		"stamp": d.Stamp, "executable": executable, "environment": environment.String(),
		"stop_seconds": strconv.Itoa(d.StopSeconds),
	}
	return os.Expand(file, func(name string) string { return blanks[name] }), nil
}

func refuseUnlessPlain(s string) error {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl) {
		return nil
	}
	return protocol.Errorf(protocol.CodeInvalid, "a service file cannot hold %q, which is not plain text", s).
		Fix("rename that folder, or take it out of PATH")
}

// InstalledPath is where this program is found now, and after an upgrade.
func InstalledPath() (string, error) {
	executable, err := os.Executable()
	if err != nil {
		return "", err
	}
	// A package manager's link stays put when an upgrade moves the file behind it.
	if link, err := exec.LookPath(os.Args[0]); err == nil && sameFile(link, executable) {
		return filepath.Abs(link)
	}
	return executable, nil
}
