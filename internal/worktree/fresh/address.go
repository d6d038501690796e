package fresh

import (
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"

	"rcd/internal/base/pattern"
	"rcd/internal/protocol"
)

const maxAddress = 2 << 10

var (
	schemes = []string{"https", "http", "ssh", "git"}
	// login is a user's or a host's name. It cannot begin with a dash, which ssh would take for an option.
	login = pattern.Lazy(`^[\pL\pN_:][\pL\pN_.:@+~-]*$`)
	// shortForm is ssh's user@host:path. A second colon would make the host the name of a helper program.
	shortForm = pattern.Lazy(`^(?:\w[\w.+-]*@)?\w[\w.-]*:([^:-].*)$`)
)

// An Address names a repository on a server. It is never an option, a command or a path on this machine.
type Address struct{ url, path string }

// ParseAddress checks what a person typed. A refusal does not repeat it, since it may hold a password.
func ParseAddress(typed string) (Address, error) {
	text := strings.TrimSpace(typed)
	refusal := protocol.Errorf(protocol.CodeInvalid, "that is not the address of a repository on a server").
		Fix("give one like https://example.com/team/app.git or git@example.com:team/app.git")
	hidden := func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }
	if len(text) > maxAddress || strings.ContainsFunc(text, hidden) {
		return Address{}, refusal
	}
	scheme, rest, isURL := strings.Cut(text, "://")
	if !isURL {
		match := shortForm().FindStringSubmatch(text)
		if match == nil {
			return Address{}, refusal
		}
		return Address{text, match[1]}, nil
	}
	scheme = strings.ToLower(scheme) // a phone's keyboard may begin with a capital, which git takes for a helper
	u, err := url.Parse(text)
	if err != nil || !slices.Contains(schemes, scheme) || !login().MatchString(u.Hostname()) {
		return Address{}, refusal
	}
	if _, has := u.User.Password(); has {
		return Address{}, protocol.Errorf(protocol.CodeInvalid,
			"the address holds a password, which git would store where every agent reads it").
			Fix("leave it out, and sign in on the machine with a credential helper or ssh-agent")
	}
	if u.User != nil && !login().MatchString(u.User.Username()) {
		return Address{}, refusal
	}
	return Address{scheme + "://" + rest, u.Path}, nil
}

func (a Address) String() string { return a.url }

// Name is the folder that git itself would choose.
func (a Address) Name() string {
	trimmed := strings.TrimSuffix(strings.TrimRight(a.path, "/"), ".git")
	return path.Base(trimmed)
}
