package ide

import (
	"encoding/binary"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"rcd/internal/base/pattern"
)

// defaultGateway is the address of Windows, unless WSL shares its network.
func defaultGateway() string {
	routes, _ := os.ReadFile("/proc/net/route")
	for line := range strings.Lines(string(routes)) {
		if fields := strings.Fields(line); len(fields) > 2 && fields[1] == "00000000" {
			if n, err := strconv.ParseUint(fields[2], 16, 32); err == nil {
				return netip.AddrFrom4([4]byte(binary.NativeEndian.AppendUint32(nil, uint32(n)))).String()
			}
		}
	}
	return ""
}

var (
	onDrive  = pattern.Lazy(`^/?([A-Za-z]):[\\/]`)
	onShare  = pattern.Lazy(`(?i)^[\\/]{2}wsl(?:\$|\.localhost)[\\/]([^\\/]+)`)
	inMounts = pattern.Lazy(`^/mnt/([a-z])/`)
)

// fromEditor turns a Windows path into WSL's. One in another distribution gives "".
func (h host) fromEditor(path string) string {
	if h.distro == "" {
		return path
	}
	if match := onDrive().FindStringSubmatch(path); match != nil {
		return "/mnt/" + strings.ToLower(match[1]) + "/" + strings.ReplaceAll(path[len(match[0]):], `\`, "/")
	}
	if match := onShare().FindStringSubmatch(path); match != nil {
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
	if match := inMounts().FindStringSubmatch(path); match != nil {
		return strings.ToUpper(match[1]) + `:\` + strings.ReplaceAll(path[len(match[0]):], "/", `\`)
	}
	return `\\wsl.localhost\` + h.distro + strings.ReplaceAll(path, "/", `\`)
}
