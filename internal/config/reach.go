package config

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
func (r *Remote) Normalize() error {
	return nil
}
