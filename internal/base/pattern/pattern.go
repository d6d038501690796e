// Package pattern compiles a regular expression at its first use. Each of rcd's processes is the whole program, and
// would otherwise pay at its start for expressions that it never needs: about 100 kB for an anchored one with \pL.
package pattern

import (
	"regexp"
	"sync"
)

// Lazy returns a function that gives the compiled expression.
func Lazy(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
