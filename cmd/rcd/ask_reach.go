package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"rcd/internal/base/plain"
	"rcd/internal/gate"
	"rcd/internal/protocol"
	"rcd/internal/remote/tailscale"
	"rcd/internal/state/config"
)

// lookPatience keeps a Tailscale that does not answer from holding up the first run.
const lookPatience = 3 * time.Second

const whatToGet = `To reach it from anywhere, get Tailscale: https://tailscale.com/download
Log in, here and on the phone, and then run: rcd --tailscale
Or get cloudflared or ngrok; docs/remote.md has a recipe for each.

`

// A reachChoice is one answer to the first run's question.
type reachChoice struct {
	lines []string
	// choose fills in the answer, and may ask for an address.
	choose func(*config.Reach) error
}

// tailscaleChoices puts Serve first, which opens the machine to nobody but the user's own devices.
func tailscaleChoices(ctx context.Context) []reachChoice {
	ctx, cancel := context.WithTimeout(ctx, lookPatience)
	defer cancel()
	serve := reachChoice{
		[]string{"Tailscale (--tailscale): from anywhere, for a phone that is in your tailnet"},
		func(r *config.Reach) error { r.Tailscale = true; return nil },
	}
	funnel := reachChoice{
		[]string{"Tailscale Funnel (--funnel): a public address, so the phone needs nothing"},
		func(r *config.Reach) error { r.Funnel = true; return nil },
	}
	obstacle := func(refusal *protocol.Error) []string {
		return []string{"Not ready: " + plain.Line(refusal.Message), "hint: " + refusal.Remedy}
	}
	if refusal := tailscale.Check(ctx, false); refusal != nil {
		serve.lines = append(serve.lines, obstacle(refusal)...)
	} else if refusal := tailscale.Check(ctx, true); refusal != nil {
		funnel.lines = append(funnel.lines, obstacle(refusal)...)
	}
	return []reachChoice{serve, funnel}
}

// reachChoices lists the answers, the best first. found is false if no program for a tunnel is installed.
func reachChoices(ctx context.Context) (choices []reachChoice, found bool) {
	if tailscale.Installed() {
		choices, found = tailscaleChoices(ctx), true
	}
	tunnel := reachChoice{[]string{"A tunnel or proxy with a stable HTTPS name (--public-url)"},
		func(r *config.Reach) (err error) {
			r.PublicURL, err = askAddress("https://desk.example.net")
			return err
		}}
	for _, program := range []string{"cloudflared", "ngrok"} {
		if _, err := exec.LookPath(program); err == nil {
			tunnel.lines = append(tunnel.lines, "You have "+program+"; rcd can run it: see docs/remote.md")
			found = true
		}
	}
	return append(choices, tunnel,
		reachChoice{[]string{"A relay (--relay)"}, func(r *config.Reach) (err error) {
			r.Relay, err = askAddress("https://relay.example.net")
			return err
		}},
		reachChoice{[]string{"The local network (--lan): nothing to set up, but plain http, so no",
			"notifications, and a new address means pairing again"},
			func(r *config.Reach) error { r.LAN = true; return nil }},
		reachChoice{[]string{"It will not: this machine only, for now"}, func(*config.Reach) error { return nil }},
	), found
}

func askAddress(example string) (string, error) {
	return askLine("Its address, such as " + example + ": ")
}

func showReachChoices(choices []reachChoice, found bool) {
	fmt.Fprint(os.Stderr, "\nHow will your phone reach this machine?\n\n")
	for i, choice := range choices {
		fmt.Fprintf(os.Stderr, "  %d  %s\n", i+1, strings.Join(choice.lines, "\n     "))
	}
	fmt.Fprintln(os.Stderr)
	if !found {
		fmt.Fprint(os.Stderr, whatToGet)
	}
	fmt.Fprint(os.Stderr, "To change the answer later, give rcd reach one of those flags.\n\n")
}

func askReach(ctx context.Context) (config.Reach, error) {
	choices, found := reachChoices(ctx)
	showReachChoices(choices, found)
	for {
		var chosen config.Remote
		typed, err := askLine(fmt.Sprintf("Choose 1 to %d: ", len(choices)))
		number, _ := strconv.Atoi(typed)
		if err == nil && number >= 1 && number <= len(choices) {
			err = choices[number-1].choose(&chosen.Reach)
		}
		if err != nil {
			return config.Reach{}, protocol.GateErrorf(gate.Consent,
				"the question was not answered, so nothing was changed").
				Fix("run rcd again, or give --tailscale, --funnel, --public-url, --relay, --lan or --yes")
		}
		if err := chosen.Normalize(); err != nil {
			fmt.Fprintln(os.Stderr, plain.Line(err.Error()))
		} else if number == len(choices) || chosen.Reach != (config.Reach{}) {
			return chosen.Reach, nil
		}
	}
}
