package codex

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"rcd/internal/agent"
	"rcd/internal/agent/rpc"
)

// listWait is how long Codex may take to start and list its hooks.
const listWait = 30 * time.Second

// unsharedPlace runs the terminal program as it was typed, but with the guard and a server of its own. The one that it
// would start in the background for every Codex of the user's would end with this run, under the others.
func (c *channel) unsharedPlace(ctx context.Context, launch agent.DeskLaunch) agent.Place {
	has := func(names ...string) bool {
		return slices.ContainsFunc(launch.Args, func(word string) bool {
			flag, _, _ := strings.Cut(word, "=")
			return slices.Contains(names, flag)
		})
	}
	if has("--remote", "--cloud") {
		c.desk.Unguarded("its commands run in a server that rcd did not start.")
		return agent.Place{}
	}
	flags, err := trustedGuardFlags(ctx, launch)
	if err != nil {
		c.desk.Unguarded(err.Error() + ".")
	}
	if !has(subcommands...) && !has("--no-daemon") {
		flags = append(flags, "--no-daemon")
	}
	place := launch.Place
	place.Command = slices.Concat(launch.Command, flags, launch.Args)
	return place
}

var errNoGuard = errors.New("hooks are turned off in Codex, or your -c has replaced rcd's")

// trustedGuardFlags returns the guard with its trust, whose hash only Codex can tell.
func trustedGuardFlags(ctx context.Context, launch agent.DeskLaunch) ([]string, error) {
	flags := guardFlags(launch.Secrets)
	if flags == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, listWait)
	defer cancel()
	place := launch.Place
	place.Command = slices.Concat(launch.Command, flags, settingFlags(launch.Args))
	var list json.RawMessage
	err := consult(ctx, place, func(p *rpc.Program, _ string) error { return p.Call("hooks/list", object{}, &list) })
	if err != nil {
		return nil, fmt.Errorf("rcd cannot ask Codex for its hooks: %w", err)
	}
	var trust map[string]struct {
		Hash string `json:"trusted_hash"`
	}
	_ = json.Unmarshal(guardTrustIn(rpc.Message{Result: list}), &trust) // it is nil if the guard is not listed
	for key, hook := range trust {
		const format = "--config=hooks.state={%s={trusted_hash=%s,enabled=true}}"
		return append(flags, fmt.Sprintf(format, agent.JSON(key, ""), agent.JSON(hook.Hash, ""))), nil
	}
	return nil, errNoGuard
}

// settingFlags picks the user's arguments that could turn a hook off.
func settingFlags(args []string) (picked []string) {
	for len(args) > 0 && args[0] != "--" {
		flag, _, words := nextArg(args)
		if flag == "--config" || flag == "--enable" || flag == "--disable" {
			picked = append(picked, args[:words]...)
		}
		args = args[words:]
	}
	return picked
}
