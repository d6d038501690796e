//go:build !linux

package fence

import "errors"

// Check fails, since only Linux has Landlock.
func Check() error { return errors.New("only Linux has Landlock") }

// Around fails, and does not call start.
func (Fence) Around(func() error) error { return Check() }
