package words

import (
	"slices"
	"strings"
	"testing"
)

// FuzzFind wants a match to lie within its text, and the index never to hide it.
func FuzzFind(f *testing.F) {
	f.Add("set readTimeout in main.go", "timeout MAIN.GO")
	f.Add("接続が切れた Café ﬁn \xff", "続が cafe")
	f.Fuzz(func(t *testing.T, text, typed string) {
		if own := Parse(text); len(own) > 0 {
			if _, found := own.Find(text, 0); !found {
				t.Fatalf("%q does not match itself", text)
			}
		}
		query := Parse(typed)
		place, found := query.Find(text, 0)
		if !found {
			return
		}
		if place.Start < 0 || place.Start >= place.End || place.End > len(text) {
			t.Fatalf("%q is at %v of %q", typed, place, text)
		}
		has := strings.Split(Fold(text).Keys(), " ")
		for _, key := range query.Keys() {
			fits := func(own string) bool { return own == key.Text || key.Open && strings.HasPrefix(own, key.Text) }
			if !slices.ContainsFunc(has, fits) {
				t.Fatalf("%q matches %q, whose keys %q lack %v", typed, text, has, key)
			}
		}
	})
}
