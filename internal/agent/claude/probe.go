package claude

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"rcd/internal/agent"
	"rcd/internal/base/pattern"
	"rcd/internal/base/plain"
	"rcd/internal/proctree"
)

func (driver) Probe(ctx context.Context, command, env []string) (agent.Health, error) {
	ask := func(args ...string) ([]byte, error) {
		var output bytes.Buffer
		stderr := plain.Tail{Limit: 32 << 10}
		err := proctree.Run(ctx, proctree.Program{
			Argv: slices.Concat(command, args), Env: env, Stdout: &output, Stderr: &stderr, Grace: time.Second,
			Dir: "/", // outside any project, whose settings could run hooks
		})
		if err != nil && ctx.Err() != nil {
			printed := plain.Short(output.String()+" "+stderr.String(), maxSubject)
			return nil, errors.New(strings.TrimSuffix("it did not answer in time: "+printed, ": "))
		}
		if err != nil && stderr.String() != "" {
			err = fmt.Errorf("%w: %s", err, plain.Short(stderr.String(), maxSubject))
		}
		return output.Bytes(), err
	}
	version, err := ask("--version")
	if err != nil {
		return agent.Health{}, fmt.Errorf("ask for the version: %w", err)
	}
	health := agent.Health{Version: versionIn(string(version))}

	var status struct{ LoggedIn *bool }
	output, err := ask("auth", "status") // exits with 1 when logged out
	_, answer := agent.CutBanner(output)
	if json.Unmarshal(answer, &status) != nil || status.LoggedIn == nil {
		unreadable := fmt.Errorf("it printed %q, which does not say", plain.Short(string(output), maxSubject))
		return health, fmt.Errorf("ask for the login: %w", cmp.Or(err, unreadable))
	}
	if !*status.LoggedIn {
		health.LoginRemedy = loginRemedy
	}
	return health, nil
}

var versionNumber = pattern.Lazy(`\d+\.\d+\S*`)

// versionIn takes the last number that was printed, since a wrapper's banner comes first and may have its own.
func versionIn(printed string) string {
	numbers := versionNumber().FindAllString(printed, -1)
	if numbers == nil {
		return "(no version)"
	}
	return plain.Short(numbers[len(numbers)-1], maxSubject)
}
