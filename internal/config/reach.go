package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"unicode"
)

// Reach is how a phone gets to this machine. Its zero value is this machine only.
type Reach struct {
	// Listen is the embedded relay's address.
	Listen string `toml:"listen" json:"listen,omitempty"`
	// LAN opens the embedded relay to the local network.
	LAN bool `toml:"lan" json:"lan,omitempty"`
	// PublicURL is the address of a tunnel or proxy in front of the embedded relay.
	PublicURL string `toml:"public_url" json:"public_url,omitempty"`
	// Relay is a relay to dial instead of embedding one.
	Relay string `toml:"relay" json:"relay,omitempty"`
}

// Remote holds the settings of the link to a relay.
type Remote struct {
	Reach
	// Enabled is false to keep rcd from dialling or embedding any relay.
	Enabled bool `toml:"remote"`
	// Transport is auto, ws or sse.
	Transport string `toml:"transport"`
	// TokenFile holds the relay's token.
	TokenFile string `toml:"relay_token_file"`
	// AppURL is a static origin that serves the app in the relay's place.
	AppURL string `toml:"app_url"`
}

// Normalize checks r and rewrites its addresses in one spelling.
func (r *Remote) Normalize() (err error) {
	r.Transport = cmp.Or(strings.ToLower(strings.TrimSpace(r.Transport)), "auto")
	if r.Transport != "auto" && r.Transport != "ws" && r.Transport != "sse" {
		return fmt.Errorf("transport: %q is not auto, ws or sse", r.Transport)
	}
	if r.Listen, err = listenAddress(r.Listen); err != nil {
		return err
	}
	if r.PublicURL, err = Origin("public URL", r.PublicURL); err != nil {
		return err
	}
	if r.Relay, err = Origin("relay", r.Relay); err != nil {
		return err
	}
	if r.AppURL, err = pageURL("app_url", r.AppURL); err != nil {
		return err
	}
	if r.Relay != "" && (r.LAN || r.PublicURL != "" || r.Listen != "") {
		return errors.New("a relay replaces the embedded one, which listen, lan and the public URL configure; give one or the other")
	}
	return nil
}

// listenAddress accepts host:port, and a bare port for this machine only.
func listenAddress(typed string) (string, error) {
	address := strings.ToLower(strings.TrimSpace(typed))
	if address == "" {
		return "", nil
	}
	if !strings.Contains(address, ":") {
		address = "127.0.0.1:" + address
	}
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return "", fmt.Errorf("listen: %q is not an address such as 127.0.0.1:7433", typed)
	}
	return address, nil
}

// Origin spells a server's address as a browser does: http or https, lower
// case, no default port and no slash. Errors begin with setting.
func Origin(setting, typed string) (string, error) {
	u, err := parseURL(setting, typed)
	if u == nil {
		return "", err
	}
	origin := u.Scheme + "://" + u.Host
	if strings.Trim(u.Path, "/") != "" {
		return "", fmt.Errorf("%s: %q has a path, but a relay needs a host name or port of its own, such as %s", setting, typed, origin)
	}
	return origin, nil
}

// pageURL is Origin for a page, which may have a path.
func pageURL(setting, typed string) (string, error) {
	u, err := parseURL(setting, typed)
	if u == nil {
		return "", err
	}
	if !strings.HasSuffix(u.Path, ".html") {
		u.Path = strings.TrimRight(u.Path, "/") + "/"
	}
	return u.String(), nil
}

func parseURL(setting, typed string) (*url.URL, error) {
	text := strings.TrimSpace(typed)
	if text == "" {
		return nil, nil
	}
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	if strings.ContainsAny(text, "@?#") {
		// Not quoted, since such a URL is likely to hold a secret.
		return nil, fmt.Errorf("%s: the address has a user, query or fragment; give one such as https://rcd.example.com", setting)
	}
	if err != nil || u.Hostname() == "" {
		return nil, fmt.Errorf("%s: %q is not an address such as https://rcd.example.com", setting, typed)
	}
	if strings.ContainsFunc(u.Host, func(r rune) bool { return r > unicode.MaxASCII }) {
		return nil, fmt.Errorf("%s: write the host of %q in its ASCII (xn--) form", setting, typed)
	}
	if port, err := strconv.ParseUint(cmp.Or(u.Port(), "1"), 10, 16); err != nil || port == 0 {
		return nil, fmt.Errorf("%s: the port of %q is not between 1 and 65535", setting, typed)
	}
	host := strings.TrimSuffix(strings.ToLower(u.Host), ":")
	switch u.Scheme {
	case "https", "wss":
		u.Scheme, u.Host = "https", strings.TrimSuffix(host, ":443")
	case "http", "ws":
		u.Scheme, u.Host = "http", strings.TrimSuffix(host, ":80")
	default:
		return nil, fmt.Errorf("%s: %q must begin with https:// or http://", setting, typed)
	}
	return u, nil
}
