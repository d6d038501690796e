package attach

import "rcd/internal/term/composer"

// Drafts holds the prompts that were left half-written, by session.
type Drafts map[string]*composer.Composer

// take returns a session's draft, or an empty field.
func (d Drafts) take(session string) *composer.Composer {
	field, found := d[session]
	if !found {
		return composer.New("› ", asTyped)
	}
	delete(d, session)
	return field
}

func (d Drafts) keep(session string, field *composer.Composer) {
	if d != nil && !field.Empty() {
		d[session] = field
	}
}
