package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"rcd/internal/base/disk"
	"rcd/internal/base/pattern"
	"rcd/internal/cell/gateway"
)

const fewestProcesses = 64

// Confine widens and bounds what confined sessions get.
type Confine struct {
	// Hosts need no card, and may have private addresses.
	Hosts []string `toml:"hosts"`
	// Read lists more files, folders and sockets. check makes them absolute.
	Read []string `toml:"read"`
	// Env lists the names of more variables.
	Env       []string `toml:"env"`
	Processes int      `toml:"processes"`
	// Memory is zero for half of the machine's.
	Memory Size `toml:"memory"`
	Disk   Size `toml:"disk"`
}

func defaultConfine() Confine { return Confine{Processes: 4096, Disk: Size{20 << 30}} }

var variableName = pattern.Lazy(`^[A-Za-z_]\w*\*?$`)

func (c *Confine) check() error {
	if c.Processes < fewestProcesses {
		return fmt.Errorf("confine.processes must be at least %d, since each thread counts", fewestProcesses)
	}
	for _, host := range c.Hosts {
		if _, err := gateway.ParseListed(host); err != nil {
			return fmt.Errorf("confine.hosts: %w", err)
		}
	}
	for i, name := range c.Env {
		c.Env[i] = strings.TrimSpace(name)
		if !variableName().MatchString(c.Env[i]) {
			return errors.New(`confine.env takes the names of variables, such as "DATABASE_URL", and not their values`)
		}
	}
	for i, path := range c.Read {
		if rest, inHome := strings.CutPrefix(path+"/", "~/"); inHome {
			path = filepath.Join(os.Getenv("HOME"), rest)
		}
		if !filepath.IsAbs(path) {
			return fmt.Errorf("confine.read: %q must begin with / or ~/", path)
		}
		c.Read[i] = filepath.Clean(path)
	}
	return nil
}

// CheckRead refuses a path that would show a sandbox one of rcd's own folders, or a part of one.
func (c Confine) CheckRead(own ...string) error {
	for _, path := range c.Read {
		real := disk.RealPath(path)
		for _, folder := range own {
			folder = disk.RealPath(folder)
			if real == "/" || disk.Within(real, folder) || disk.Within(folder, real) {
				return fmt.Errorf("confine.read lists %s, which would show rcd's own files in %s", path, folder)
			}
		}
	}
	return nil
}
