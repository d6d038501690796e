package keyfile

import (
	"cmp"
	"slices"
	"strings"

	"rcd/internal/base/pattern"
)

// shortestSecret keeps numbers and words such as "true" from being masked wherever they occur.
const shortestSecret = 8

var (
	secretName = pattern.Lazy(`(?i)KEY|TOKEN|SECRET|PASS`)
	// plainWord matches a setting such as "development", which answers and paths are full of.
	plainWord = pattern.Lazy(`^[A-Za-z][a-z]{0,11}$`)
)

type secret struct{ name, value string }

func (s secret) isOrdinary() bool {
	return len(s.value) < shortestSecret || plainWord().MatchString(s.value) && !secretName().MatchString(s.name)
}

// A Masker replaces each secret in a text with its name in brackets.
type Masker struct {
	secrets  []secret // the longest first, so that a value which begins with another is hidden whole
	replacer *strings.Replacer
}

func newMasker(secrets []secret) *Masker {
	secrets = slices.DeleteFunc(secrets, secret.isOrdinary)
	slices.SortStableFunc(secrets, func(a, b secret) int { return cmp.Compare(len(b.value), len(a.value)) })
	var pairs []string
	for _, s := range secrets {
		pairs = append(pairs, s.value, "["+s.name+"]")
	}
	return &Masker{secrets, strings.NewReplacer(pairs...)}
}

// Mask hides the secrets in a whole text.
func (m *Masker) Mask(text string) string { return m.replacer.Replace(text) }

// MaskStream hides the secrets in a text that is still arriving. held is an end that may be the start of a secret.
// Put it in front of the next piece, or Mask it if there is none.
func (m *Masker) MaskStream(text string) (shown, held string) {
	for i := 0; i < len(text); {
		rest, step := text[i:], 1
		for _, s := range m.secrets {
			if len(rest) < len(s.value) && strings.HasPrefix(s.value, rest) {
				return m.Mask(text[:i]), rest
			}
			if strings.HasPrefix(rest, s.value) {
				step = len(s.value)
				break
			}
		}
		i += step
	}
	return m.Mask(text), ""
}
