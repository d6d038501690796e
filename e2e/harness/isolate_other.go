//go:build !linux

package harness

import "errors"

func runIsolated() (int, error) { return 0, errors.New("they need Linux namespaces") }

func runInit() int { return 1 }
