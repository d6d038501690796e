package service

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestFollowLosesNothingAcrossRotation(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rcd.log")
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	write := func(text string) {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		check(err)
		_, err = file.WriteString(text)
		check(err)
		check(file.Close())
	}
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		var out strings.Builder
		done := make(chan error)
		go func() { done <- PrintLog(ctx, path, true, &out) }()
		for _, step := range []func(){
			func() {}, // there is no log yet
			func() { write("one \xe4\xb8") },
			func() { write("\x96\n") },
			func() { write("two\n"); check(os.Rename(path, path+".1")); write("three \x1b[2J\n") },
			func() { check(os.Truncate(path, 0)); write("four\n") },
		} {
			step()
			time.Sleep(time.Second)
			synctest.Wait()
		}
		cancel()
		if err, want := <-done, "one 世\ntwo\nthree \\x1b[2J\nfour\n"; err != nil || out.String() != want {
			t.Errorf("printed %q, %v; want %q", out.String(), err, want)
		}
	})
}
