package ide

import (
	"encoding/binary"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

const loopback = "127.0.0.1"

// A host is the system that the daemon runs on, as far as discovery depends on it.
type host struct {
	uid                              int
	home, temp, claudeHome, qwenHome string
	// outside is the name of the container's host, and empty outside a container.
	outside string
	// These are set under WSL, where gateway is the address of Windows.
	distro, gateway string
	windowsProfiles []string
}

func thisHost() host {
	h := host{
		uid: os.Getuid(), temp: os.TempDir(),
		claudeHome: os.Getenv("CLAUDE_CONFIG_DIR"), qwenHome: os.Getenv("QWEN_HOME"), distro: os.Getenv("WSL_DISTRO_NAME"),
	}
	h.home, _ = os.UserHomeDir() // without one, only the temporary folder has locks
	if inContainer() {
		h.outside = "host.docker.internal"
	}
	if h.distro != "" {
		routes, _ := os.ReadFile("/proc/net/route")
		h.gateway = defaultGateway(string(routes))
		h.windowsProfiles, _ = filepath.Glob("/mnt/c/Users/*")
	}
	return h
}

func inContainer() bool { return exists("/.dockerenv") || exists("/run/.containerenv") }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func defaultGateway(routes string) string {
	for line := range strings.Lines(routes) {
		if fields := strings.Fields(line); len(fields) > 2 && fields[1] == "00000000" {
			if n, err := strconv.ParseUint(fields[2], 16, 32); err == nil {
				return netip.AddrFrom4([4]byte(binary.NativeEndian.AppendUint32(nil, uint32(n)))).String()
			}
		}
	}
	return ""
}

// beyond names the other system on which a lock's editor may run, if there is one.
func (h host) beyond(l lock) string {
	if l.windows {
		return h.gateway
	}
	return h.outside
}

var (
	onDrive  = regexp.MustCompile(`^/?([A-Za-z]):[\\/]`)
	onShare  = regexp.MustCompile(`(?i)^[\\/]{2}wsl(?:\$|\.localhost)[\\/]([^\\/]+)`)
	inMounts = regexp.MustCompile(`^/mnt/([a-z])/`)
)

// fromEditor turns a Windows path into WSL's. One in another distribution gives "".
func (h host) fromEditor(path string) string {
	if h.distro == "" {
		return path
	}
	if match := onDrive.FindStringSubmatch(path); match != nil {
		return "/mnt/" + strings.ToLower(match[1]) + "/" + strings.ReplaceAll(path[len(match[0]):], `\`, "/")
	}
	if match := onShare.FindStringSubmatch(path); match != nil {
		if !strings.EqualFold(match[1], h.distro) {
			return ""
		}
		return filepath.Clean("/" + strings.ReplaceAll(path[len(match[0]):], `\`, "/"))
	}
	return path
}

// toEditor undoes fromEditor.
func (h host) toEditor(l lock, path string) string {
	if !l.windows {
		return path
	}
	if match := inMounts.FindStringSubmatch(path); match != nil {
		return strings.ToUpper(match[1]) + `:\` + strings.ReplaceAll(path[len(match[0]):], "/", `\`)
	}
	return `\\wsl.localhost\` + h.distro + strings.ReplaceAll(path, "/", `\`)
}

// realPath resolves the links in as much of a path as exists.
func realPath(path string) string {
	path = filepath.Clean(path)
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return path
}

// below returns the way from top to path, comparing whole names in either Unicode form.
func below(path, top string) (rest string, inside bool) {
	split := func(path string) []string { return strings.FieldsFunc(path, func(r rune) bool { return r == '/' }) }
	names, tops := split(path), split(top)
	if top == "" || len(names) < len(tops) {
		return "", false
	}
	for i, name := range tops {
		if norm.NFC.String(name) != norm.NFC.String(names[i]) {
			return "", false
		}
	}
	return strings.Join(names[len(tops):], "/"), true
}

func within(path, top string) bool {
	_, inside := below(path, top)
	return inside
}
