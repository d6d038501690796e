package service

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// launchd holds on to a job for some seconds after bootout has returned, and refuses to load it meanwhile.
const (
	bootstrapEvery   = 250 * time.Millisecond
	bootstrapRetries = 60
)

func domain() string { return fmt.Sprintf("gui/%d", os.Getuid()) }

func job() string { return domain() + "/" + name }

// bootstrap loads plist afresh, since a loaded job keeps its old one. The library's
// legacy "load" would guess the domain.
func bootstrap(ctx context.Context, plist string) error {
	_, _ = run(ctx, "launchctl", "bootout", job()) // it fails for a job that is not loaded
	// A job that was once disabled stays so, whatever becomes of its plist. If this fails, the next step says why.
	_, _ = run(ctx, "launchctl", "enable", job())
	return backoff.Retry(func() error {
		_, err := run(ctx, "launchctl", "bootstrap", domain(), plist)
		return err
	}, backoff.WithContext(backoff.WithMaxRetries(backoff.NewConstantBackOff(bootstrapEvery), bootstrapRetries), ctx))
}
