//go:build !linux

package inside

import "errors"

func harden() error { return errors.ErrUnsupported }
