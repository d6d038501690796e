//go:build !linux

package acp

// freeStart does nothing here, so the file keeps its room until the run ends.
func freeStart(string, int64) {}
