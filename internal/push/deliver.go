package push

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ecdh"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"code.dny.dev/ssrf"
	webpush "github.com/SherClockHolmes/webpush-go"

	"rcd/internal/protocol"
	"rcd/internal/wire"
)

const (
	attemptLimit = 15 * time.Second
	maxEndpoint  = 2 << 10
	authSize     = 16
	// keptFor is how long a push service keeps a notification for a phone that is off.
	keptFor = 24 * time.Hour
)

// A goneError means that the subscription will never work again.
type goneError string

func (e goneError) Error() string { return string(e) }

// A passingError is worth another attempt, no sooner than after.
type passingError struct {
	error
	after time.Duration
}

var publicOnly = ssrf.New(ssrf.WithAnyPort())

func (n *Notifier) deliver(ctx context.Context, s *protocol.PushSubscription, note protocol.Notification) error {
	ctx, cancel := context.WithTimeout(ctx, attemptLimit)
	defer cancel()
	payload, err := json.Marshal(note)
	if err != nil {
		return err
	}
	if s == nil {
		return n.runCommand(ctx, payload)
	}
	client, err := n.clientFor(s.Endpoint)
	if err != nil {
		return err
	}
	bridge, _ := n.Link()
	page, _ := url.Parse(bridge.URL)
	n.mu.Lock()
	options := webpush.Options{
		HTTPClient: client, VAPIDPublicKey: n.PublicKey, VAPIDPrivateKey: n.PrivateKey, TTL: int(keptFor.Seconds()), Urgency: webpush.UrgencyHigh,
		// A phone that was off gets only the last word on each matter. Apple wants a topic to be valid base64.
		Topic: note.Tag,
		// The protocol asks who sends, and Apple takes only https or a real mail address.
		Subscriber: "https://" + cmp.Or(page, &url.URL{}).Host,
	}
	n.mu.Unlock()
	if note.Event == protocol.NotifySettled {
		options.Urgency = webpush.UrgencyNormal
	}
	response, err := webpush.SendNotificationWithContext(ctx, payload,
		&webpush.Subscription{Endpoint: s.Endpoint, Keys: webpush.Keys{Auth: s.Auth, P256dh: s.P256dh}}, &options)
	if request, ok := errors.AsType[*url.Error](err); ok { // its text has the address, which is a secret
		if errors.Is(err, ssrf.ErrProhibitedIP) {
			n.Counters.Inc(countRefused)
			return errNotPublic
		}
		return passingError{error: fmt.Errorf("the push service cannot be reached: %w", request.Err)}
	} else if err != nil {
		return err
	}
	_ = response.Body.Close()
	return judge(response)
}

func judge(response *http.Response) error {
	answer := fmt.Sprint("the push service answered ", response.StatusCode)
	switch code := response.StatusCode; {
	case code/100 == 2:
		return nil
	case code == http.StatusNotFound || code == http.StatusGone:
		return goneError(answer)
	case code == http.StatusTooManyRequests || code/100 == 5:
		seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
		return passingError{errors.New(answer), time.Duration(seconds) * time.Second}
	}
	return errors.New(answer)
}

var errNotPublic = protocol.Errorf(protocol.CodeForbidden, "the push address is not a public https one").
	Fix("if it is a push service of your own, list its origin under push_allow in config.toml")

// clientFor returns a client that can reach only what a device may make this machine post to.
func (n *Notifier) clientFor(endpoint string) (*http.Client, error) {
	address, err := url.Parse(endpoint)
	if err != nil || len(endpoint) > maxEndpoint || address.User != nil {
		return nil, errNotPublic
	}
	dialer := &net.Dialer{}
	if origin, err := wire.Origin(address.Scheme + "://" + address.Host); err != nil || !slices.Contains(n.Allowed, origin) {
		if address.Scheme != "https" || !mayBePublic(address.Hostname()) {
			return nil, errNotPublic
		}
		// A name can lead anywhere, so what is checked is the address dialled. A proxy does its own dialling.
		if proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: address}); proxy == nil {
			dialer.Control = publicOnly.Safe
		}
	}
	return &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: dialer.DialContext, DisableKeepAlives: true, ForceAttemptHTTP2: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, nil
}

func mayBePublic(host string) bool {
	if _, err := netip.ParseAddr(host); err == nil {
		return false // no push service goes by a bare address
	}
	labels := strings.Split(strings.ToLower(strings.TrimSuffix(host, ".")), ".")
	top := labels[len(labels)-1]
	return len(labels) > 1 && top >= "a" && !slices.Contains([]string{"localhost", "local", "internal", "lan", "arpa"}, top)
}

func (n *Notifier) checkSubscription(s protocol.PushSubscription) error {
	if _, err := n.clientFor(s.Endpoint); err != nil {
		return err
	}
	key, _ := base64.RawURLEncoding.DecodeString(s.P256dh)
	auth, _ := base64.RawURLEncoding.DecodeString(s.Auth)
	if _, err := ecdh.P256().NewPublicKey(key); err != nil || len(auth) != authSize {
		return protocol.Errorf(protocol.CodeInvalid, "the subscription's keys are not valid").Fix("turn notifications off and on again")
	}
	if slices.ContainsFunc(s.Choices.Kinds, func(kind protocol.NotifyKind) bool { return headlines[kind] == "" }) {
		return protocol.Errorf(protocol.CodeInvalid, "the daemon does not know one of those kinds of notification").Fix("update rcd on that machine")
	}
	return nil
}

// runCommand keeps the command's output out of the record, since it may repeat its input.
func (n *Notifier) runCommand(ctx context.Context, payload []byte) error {
	cmd := exec.CommandContext(ctx, n.Command[0], n.Command[1:]...)
	cmd.Env, cmd.Stdin = n.Environ(), bytes.NewReader(append(payload, '\n'))
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setsid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err := cmd.Run()
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("the command did not end within %v", attemptLimit)
	}
	return err
}
