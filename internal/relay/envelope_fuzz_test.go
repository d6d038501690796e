package relay

import (
	"bytes"
	"testing"
)

// What one node takes from another is what that one wrote.
func FuzzEnvelope(f *testing.F) {
	f.Add(envelope{kind: kindData, from: address{1, 2}, to: 3, channel: 4, payload: []byte("sealed")}.encode())
	f.Add([]byte{byte(kindBeat)})
	f.Fuzz(func(t *testing.T, encoded []byte) {
		if e, ok := decodeEnvelope(encoded); ok && !bytes.Equal(e.encode(), encoded) {
			t.Errorf("%x was read as %+v", encoded, e)
		}
	})
}
