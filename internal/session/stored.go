package session

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// recordVersion rises when a stored field changes its meaning, or goes. A new field needs no new version, since
// Decode refuses a record with a field that it does not know.
const recordVersion = 1

// ErrNewer marks a record that holds more than this version of rcd understands. To ignore the rest could drop a
// restriction that a person has put on the session.
var ErrNewer = errors.New("it was written by a newer version of rcd")

// Encode returns the record as the journal stores it.
func (r *Record) Encode() ([]byte, error) {
	r.Version = recordVersion
	if r.Confined() && r.Confinement == nil { // one that was rebuilt from the disk
		r.Confinement = &Confinement{}
	}
	return json.Marshal(r)
}

// QueueMark is in the stored record of every session that has a queued prompt.
const QueueMark = `"queue":[`

// Decode reads the stored record of session id. It fails unless this version can run the session as it was meant.
func Decode(id string, stored []byte) (*Record, error) {
	r := &Record{}
	decoder := json.NewDecoder(bytes.NewReader(stored))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(r) // which reads the rest, even after a field that is unknown or of another type

	var field string
	var unknown bool
	if err != nil {
		field, unknown = strings.CutPrefix(err.Error(), "json: unknown field ")
	}
	switch {
	case r.Version > recordVersion:
		return nil, fmt.Errorf("%w, in format %d", ErrNewer, r.Version)
	case unknown && r.Version > 0:
		return nil, fmt.Errorf("%w, with the field %.60s", ErrNewer, field)
	case unknown: // a record from before versions can only have fields that have been given up since
		err = json.Unmarshal(stored, r)
	}
	if err == nil {
		err = r.check(id)
	}
	if err != nil && !errors.Is(err, ErrNewer) {
		err = fmt.Errorf("it is damaged: %w", err)
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

// check finds what is well-formed JSON, but would fail every change.
func (r *Record) check(id string) error {
	switch {
	case r.ID != id || r.Protocol == "" || r.Tree == nil && !r.Provisional:
		return errors.New("a field is missing")
	case r.Driver() == nil:
		return fmt.Errorf("%w, for an agent that speaks %.60q", ErrNewer, r.Protocol)
	case r.Run != nil && r.Adapter != nil:
		return json.Unmarshal(r.Adapter, r.Driver().New())
	}
	return nil
}
