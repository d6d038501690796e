package harness

// UseSandbox lets the Machine confine sessions, and gives them curl. Call it before Start.
func (m *Machine) UseSandbox() {
	m.T.Helper()
	for _, name := range []string{"bwrap", "curl"} {
		m.Link(name, NeedProgram(m.T, name))
	}
}
