package lsof

import (
	"fmt"
	"slices"
	"testing"
)

// FuzzParse wants every file to have an address, and to read the same when it is printed as lsof would.
func FuzzParse(f *testing.F) {
	f.Add("p41\nf3\ntIPv4\nd0xab\nn*:80\nf4\ntIPv6\nd7\nn[::ffff:127.0.0.1]:443\np42\nf3\ntIPv6\nn*:22\n")
	f.Fuzz(func(t *testing.T, output string) {
		files, err := parse(output)
		if err != nil && files != nil {
			t.Fatalf("%q gives both %v and %v", output, files, err)
		}
		var printed string
		for _, file := range files {
			if !file.Addr.IsValid() || file.Addr.Addr().Is4In6() {
				t.Fatalf("%q gives the address %v", output, file.Addr)
			}
			printed += fmt.Sprintf("p%d\nf%s\nd%s\nn%s\n", file.PID, file.Descriptor, file.Device, file.Addr)
		}
		if again, err := parse(printed); err != nil || !slices.Equal(again, files) {
			t.Errorf("%q gives %v, and that %v, %v", output, files, again, err)
		}
	})
}
