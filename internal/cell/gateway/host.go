package gateway

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"rcd/internal/base/plain"
)

const (
	maxName  = 253
	maxLabel = 63
	wildcard = "*."
)

// A Host is a name or an address in its one spelling, with a port. Port is zero for both 80 and 443.
type Host struct {
	Name string
	Port int `json:",omitempty"`
}

// ParseHost reads NAME, NAME:PORT, an address, or a URL. It refuses the spellings that resolvers disagree on, such as
// 0x7f.1 and names that are not ASCII, so that what a person is shown is what would be reached.
func ParseHost(text string) (Host, error) {
	h, ok := parse(strings.TrimSpace(text))
	if !ok {
		return Host{}, fmt.Errorf("%q is not a host such as example.com, example.com:8443 or 10.0.0.5:5432",
			plain.Short(text, maxName))
	}
	return h, nil
}

func parse(text string) (h Host, ok bool) {
	if link, err := url.Parse(text); err == nil && link.Host != "" {
		text = link.Host
	}
	name, port, err := net.SplitHostPort(text)
	if err != nil {
		name, port = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"), "443"
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return h, false
	}
	if number != 80 && number != 443 {
		h.Port = int(number)
	}
	if address, err := netip.ParseAddr(name); err == nil {
		h.Name = address.Unmap().String()
		return h, address.Zone() == ""
	}
	name = strings.TrimSuffix(name, ".")
	h.Name = strings.ToLower(name)
	return h, isName(name)
}

func isName(name string) bool {
	labels := strings.Split(name, ".")
	for _, label := range labels {
		if label == "" || len(label) > maxLabel || strings.ContainsFunc(label, notInName) {
			return false
		}
	}
	// A last label that begins with a digit would make some resolvers read the whole as a number.
	return len(name) <= maxName && isLetter(rune(labels[len(labels)-1][0]))
}

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

func notInName(r rune) bool { return !isLetter(r) && (r < '0' || r > '9') && r != '-' && r != '_' }

// String is a spelling that ParseHost reads.
func (h Host) String() string {
	if h.Port == 0 {
		return h.Name
	}
	return net.JoinHostPort(h.Name, strconv.Itoa(h.Port))
}

// Loopback reports whether the host is this machine by its very name.
func (h Host) Loopback() bool {
	address, err := netip.ParseAddr(h.Name)
	if err == nil {
		return address.IsLoopback() || address.IsUnspecified()
	}
	return h.Name == "localhost" || strings.HasSuffix(h.Name, ".localhost")
}

// Private reports whether it is plain without a look-up that the host is not on the public internet.
func (h Host) Private() bool {
	address, err := netip.ParseAddr(h.Name)
	return h.Loopback() || err == nil && !isPublic(address)
}

// A Rule allows a host. A Name that begins with "*." stands for all below that domain.
type Rule struct {
	Host
	// Private lets it have a private address. That takes the user's own settings, and never just a verdict.
	Private bool `json:",omitempty"`
}

// ParseListed reads a host that the user has listed, which may begin with "*.".
func ParseListed(text string) (Rule, error) {
	domain, below := strings.CutPrefix(strings.TrimSpace(text), wildcard)
	h, err := ParseHost(domain)
	if below {
		h.Name = wildcard + h.Name
	}
	return Rule{Host: h, Private: true}, err
}

// Covers reports whether the rule allows a host.
func (r Rule) Covers(h Host) bool {
	domain, below := strings.CutPrefix(r.Name, wildcard)
	return r.Port == h.Port && (r.Name == h.Name || below && strings.HasSuffix(h.Name, "."+domain))
}

// Find returns the most generous of the rules that cover a host.
func Find(rules []Rule, h Host) (best Rule, found bool) {
	for _, rule := range rules {
		if rule.Covers(h) && !best.Private {
			best, found = rule, true
		}
	}
	return best, found
}
