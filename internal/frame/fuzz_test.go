package frame

import (
	"bytes"
	"errors"
	"io"
	"testing"
	"testing/iotest"
)

// FuzzRead reads any stream a byte at a time. The frames that it gives must be exactly the stream's start.
func FuzzRead(f *testing.F) {
	f.Add([]byte("\x01\x00\x00\x00\x02hi\x07\x00\x00\x00\x04\x00\x50\x00\x18\x09\x00\x00\x00\x00"))
	f.Add([]byte("\x01\x00\x00\x80\x01"))
	f.Add([]byte("\x03\x00\x00\x00\x09cut"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		var again bytes.Buffer
		c := New(struct {
			io.Reader
			io.Writer
		}{iotest.OneByteReader(bytes.NewReader(stream)), &again})
		kind, payload, err := c.Read()
		for ; err == nil; kind, payload, err = c.Read() {
			if cols, rows, err := ParseSize(payload); err == nil {
				payload = SizePayload(cols, rows)
			}
			_ = c.Write(kind, payload) // a buffer takes all
		}
		rest, isStart := bytes.CutPrefix(stream, again.Bytes())
		if !isStart {
			t.Fatalf("%q was read as %q", stream, again.Bytes())
		}
		if errors.Is(err, io.EOF) != (len(rest) == 0) {
			t.Errorf("with %q left over, the stream ended with: %v", rest, err)
		}
	})
}
