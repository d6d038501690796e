package keyfile

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
)

// maxFormer bounds the values that are still masked after they have left the file.
const maxFormer = 256

// A Ring holds the keys that agents get, as last read from the key file, and hides their values in what agents say.
type Ring struct {
	Path string
	// Withheld names the variables that no agent may have, from the file or from the daemon's environment.
	Withheld func(name string) bool

	mu   sync.Mutex
	keys map[string]string
	// former holds values that have been replaced or removed, oldest first. An agent that runs may still have them.
	former []secret
	masker *Masker
}

// Reload reads the file. While it cannot be read, the last good keys stay in use.
func (r *Ring) Reload() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	keys, err := Read(r.Path)
	maps.DeleteFunc(keys, func(name, _ string) bool { return r.Withheld(name) })
	if err != nil || maps.Equal(keys, r.keys) {
		return err
	}
	for name, value := range r.keys {
		if keys[name] != value {
			r.former = append(r.former, secret{name, value})
		}
	}
	r.former = r.former[max(0, len(r.former)-maxFormer):]
	r.keys, r.masker = keys, nil
	return nil
}

// Keys returns the file's variables. The caller must not change the map.
func (r *Ring) Keys() map[string]string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.keys
}

// Environ returns the daemon's environment without what is withheld, and with keys in place of its own values.
func (r *Ring) Environ(keys map[string]string) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, replaced := keys[name]
		return replaced || r.Withheld(name)
	})
	for name, value := range keys {
		env = append(env, name+"="+value)
	}
	return env
}

// WithKeys returns the environment for an agent.
func (r *Ring) WithKeys() []string { return r.Environ(r.Keys()) }

// WithoutKeys returns the environment for any other program.
func (r *Ring) WithoutKeys() []string { return r.Environ(nil) }

// Masker returns what hides the secrets. Every value from the key file is one, whatever its name. From the daemon's
// environment, those are whose names say so.
func (r *Ring) Masker() *Masker {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.masker != nil {
		return r.masker
	}
	var secrets []secret
	for _, name := range slices.Sorted(maps.Keys(r.keys)) {
		secrets = append(secrets, secret{name, r.keys[name]})
	}
	secrets = append(secrets, r.former...)
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); secretName().MatchString(name) {
			secrets = append(secrets, secret{name, value})
		}
	}
	r.masker = newMasker(secrets)
	return r.masker
}

// Fingerprints stands for keys in the journal, which must show that a value has changed and never what it is.
func Fingerprints(keys map[string]string) map[string]string {
	prints := make(map[string]string, len(keys))
	for name, value := range keys {
		sum := sha256.Sum256([]byte(name + "=" + value))
		prints[name] = hex.EncodeToString(sum[:8])
	}
	return prints
}

// Changed returns the variables that an agent must be given, if held are the fingerprints of those that it has.
// One that has left the file gets the value that a new agent would have.
func Changed(held, keys map[string]string) map[string]string {
	changed := map[string]string{}
	for name := range held {
		if _, kept := keys[name]; !kept {
			changed[name] = os.Getenv(name)
		}
	}
	for name, fingerprint := range Fingerprints(keys) {
		if fingerprint != held[name] {
			changed[name] = keys[name]
		}
	}
	return changed
}
