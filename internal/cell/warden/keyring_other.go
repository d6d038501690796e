//go:build !linux

package warden

func leaveKeyring() {}
