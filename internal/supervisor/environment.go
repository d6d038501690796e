package supervisor

import (
	"os"
	"slices"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/ide"
)

// runMarker is the variable by which a run's processes are found.
const runMarker = "RCD_RUN"

func withheld(name string) bool {
	return strings.HasPrefix(name, "RCD_RELAY_") || strings.HasPrefix(name, "RCD_TOOLS_") || name == runMarker || ide.Withheld(name)
}

// environment is the daemon's own without rcd's secrets, then the key file's.
func environment(keys map[string]string) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, replaced := keys[name]
		return replaced || withheld(name)
	})
	for name, value := range keys {
		env = append(env, name+"="+value)
	}
	return env
}

// redact hides the values of keys that an agent has printed.
func (d *Daemon) redact(lines []string) []string {
	const shortest = 8 // a shorter value is no secret, and would match ordinary words
	var pairs []string
	for _, entry := range environment(*d.keys.Load()) {
		name, value, _ := strings.Cut(entry, "=")
		secret := slices.ContainsFunc([]string{"KEY", "TOKEN", "SECRET", "PASSWORD"}, func(word string) bool { return strings.Contains(name, word) })
		if secret && len(value) >= shortest {
			pairs = append(pairs, value, "["+name+"]")
		}
	}
	replacer, hidden := strings.NewReplacer(pairs...), make([]string, len(lines))
	for i, line := range lines {
		hidden[i] = replacer.Replace(line)
	}
	return hidden
}

// quote prepares what an agent or its adapter said for people: no key's value, and the key file by its path.
func (d *Daemon) quote(said string) string {
	return strings.ReplaceAll(d.redact([]string{said})[0], agent.KeyFile, d.paths.KeyFile())
}
