package sockets

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// FuzzTable wants each socket to come from a row of its own that listens on its port.
func FuzzTable(f *testing.F) {
	const tail = " 00000000:00000000 00:00000000 00000000 0 0 "
	f.Add("sl local\n0: 0100007F:1F90 00000000:0000 0A" + tail + "41 1\n" +
		"1: 0100007F:0016 0100007F:A000 01" + tail + "42\n")
	f.Add("sl local\n0: 0000000000000000FFFF00000100007F:0050 0:0 0A" + tail + "43\n")
	path := filepath.Join(f.TempDir(), "tcp")
	f.Fuzz(func(t *testing.T, table string) {
		if err := os.WriteFile(path, []byte(table), 0o600); err != nil {
			t.Fatal(err)
		}
		found, _ := readTable(path)
		rows := strings.Split(table, "\n")[1:]
		for i, socket := range found {
			fields := strings.Fields(rows[i])
			_, port, _ := strings.Cut(fields[1], ":")
			samePort := strings.EqualFold(fmt.Sprintf("%0*X", len(port), socket.Addr.Port()), port)
			if !samePort || fields[3] != "0A" || !socket.Addr.IsValid() || socket.Addr.Addr().Is4In6() {
				t.Errorf("%q gives %+v", rows[i], socket)
			}
		}
	})
}
