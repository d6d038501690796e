package session

import (
	"errors"
	"strings"
	"testing"
)

func TestOnlyARecordThatThisVersionUnderstandsIsRead(t *testing.T) {
	r := workingRig(t)
	stored := string(r.record.encoded)
	damaged := errors.New("any but ErrNewer")
	for name, test := range map[string]struct {
		from, to string
		want     error
	}{
		"as it is":                     {"", "", nil},
		"from before versions":         {`"version":1,`, "", nil},
		"with a field given up since":  {`"version":1,`, `"retired":true,`, nil},
		"with a new field":             {`"version":1,`, `"version":1,"unheard_of":true,`, ErrNewer},
		"with a new field in the run":  {`"run":{`, `"run":{"unheard_of":true,`, ErrNewer},
		"with a new field before all":  {`{`, `{"unheard_of":true,`, ErrNewer},
		"of a later version":           {`"version":1,`, `"version":2,`, ErrNewer},
		"of a later version, reshaped": {`"version":1,"id":"s1"`, `"id":[],"version":2`, ErrNewer},
		"with an unknown protocol":     {`"protocol":"claude"`, `"protocol":"future"`, ErrNewer},
		"cut short":                    {stored[len(stored)/2:], "", damaged},
		"empty":                        {stored, "{}", damaged},
		"of another session":           {`"id":"s1"`, `"id":"s2"`, damaged},
		"with a broken adapter":        {`"adapter":{"Waiting":false}`, `"adapter":[]`, damaged},
	} {
		expectIn(t, stored, test.from)
		read, err := Decode("s1", []byte(strings.Replace(stored, test.from, test.to, 1)))
		if (err == nil) != (test.want == nil) || errors.Is(err, ErrNewer) != errors.Is(test.want, ErrNewer) {
			t.Errorf("a record %s gave %v, want %v", name, err, test.want)
		}
		if err == nil && (read.Slug != "work" || !read.InTurn()) {
			t.Errorf("a record %s was read as %+v", name, read)
		}
	}
}

func TestAChangeThatCannotReadTheJournalIsVoid(t *testing.T) {
	r := workingRig(t)
	id := r.ask(request("a")).ID
	r.broken = errors.New("disk")
	if err := r.decide(id, "allow"); !errors.Is(err, r.broken) {
		t.Errorf("the verdict gave %v", err)
	}
	expect(t, "the last input", r.lastHeard(), "prompt first")
}

func TestTheCatalogsEntryIsWrittenOnlyWhenItChanges(t *testing.T) {
	r := workingRig(t)
	next, err := r.seal(func(c *Change) error {
		c.Answer("command", "result")
		return c.Rename("New title")
	})
	r.check(err)
	expect(t, "the entry", next.Batch.Entry, nil)
	expect(t, "the receipt", string(next.Batch.Receipt.Result), `"result"`)
	expect(t, "the pointer's entry", r.record.PointerEntry().Conversation, "talk")

	r.do(func(c *Change) { c.Run, c.Trash = nil, &Trash{Removed: c.Now, Purging: true} })
	expect(t, "when a purge that was cut short is due", r.record.Entry().Removed, r.env.Now.Add(-TrashLife))
	expect(t, "the pointer's entry", r.record.PointerEntry().ID, "")
	expect(t, "whether it is in the trash", InTrash(r.record) == nil && NotInTrash(r.record) != nil, true)
}
