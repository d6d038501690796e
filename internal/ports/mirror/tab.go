package mirror

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"net"
	"net/url"
	"strconv"
	"strings"

	"rcd/internal/protocol"
	"rcd/internal/session"
)

const (
	// density is the picture's pixels for each CSS pixel of the screen.
	density = 2
	// maxPixels keeps a picture under the 16 million pixels of a canvas on iOS.
	maxPixels  = 12_000_000
	maxPicture = 3 << 20
	quality    = 70
)

// A tab is the one page of a browser. Only its events arrive while another method runs.
type tab struct {
	*devtools
	activity
	// target is the tab's id, and session that of our hold on it.
	target, session string
	// dialogs receives whether to accept a dialog that has opened.
	dialogs chan bool

	// picture is the id of the latest, and pictured the part of the page that it shows.
	picture  string
	pictured size
}

type size struct{ Width, Height float64 }

// A layout is in the page's CSS pixels.
type layout struct {
	Content  size                                                      `json:"cssContentSize"`
	Viewport struct{ PageX, PageY, ClientWidth, ClientHeight float64 } `json:"cssVisualViewport"`
}

func hostPort(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }

func (t *tab) do(ctx context.Context, method string, args params) error {
	return t.call(ctx, t.session, method, args, nil)
}

// open makes the tab, in a context that stores nothing on disk and has the fence as its proxy.
func (t *tab) open(ctx context.Context, fencePort int) error {
	var made struct{ BrowserContextID, TargetID, SessionID string }
	proxy := params{"proxyServer": "socks5://" + hostPort(fenceHost, fencePort), "proxyBypassList": "<-loopback>"}
	if err := t.call(ctx, "", "Target.createBrowserContext", proxy, &made); err != nil {
		return err
	}
	noDownloads := params{"behavior": "deny", "browserContextId": made.BrowserContextID}
	if err := t.call(ctx, "", "Browser.setDownloadBehavior", noDownloads, nil); err != nil {
		return err
	}
	blank := params{"url": "about:blank", "browserContextId": made.BrowserContextID}
	if err := t.call(ctx, "", "Target.createTarget", blank, &made); err != nil {
		return err
	}
	attach := params{"targetId": made.TargetID, "flatten": true}
	if err := t.call(ctx, "", "Target.attachToTarget", attach, &made); err != nil {
		return err
	}
	t.target, t.session = made.TargetID, made.SessionID
	t.begin(t.target)
	if err := t.do(ctx, "Page.enable", nil); err != nil {
		return err
	}
	if err := t.do(ctx, "Emulation.setTouchEmulationEnabled", params{"enabled": true}); err != nil {
		return err
	}
	noBodies := params{"maxPostDataSize": 1, "maxTotalBufferSize": 1, "maxResourceBufferSize": 1}
	return t.do(ctx, "Network.enable", noBodies)
}

func (t *tab) onEvent(event message) {
	if event.Method != "Page.javascriptDialogOpening" {
		t.observe(event)
		return
	}
	var dialog struct{ Type, Message string }
	_ = json.Unmarshal(event.Params, &dialog) // one that cannot be read is dismissed all the same
	leaving := dialog.Type == "beforeunload"
	if !leaving {
		t.note("A dialog was dismissed: " + dialog.Message)
	}
	select {
	case t.dialogs <- leaving:
	default:
	}
}

// answerDialogs keeps a dialog from stopping the page. It agrees to nothing but leaving.
func (t *tab) answerDialogs(ctx context.Context) {
	for {
		select {
		case accept := <-t.dialogs:
			_ = t.do(ctx, "Page.handleJavaScriptDialog", params{"accept": accept}) // it may have closed by itself
		case <-ctx.Done():
			return
		}
	}
}

// load shows an address on a screen of some size.
func (t *tab) load(ctx context.Context, address string, screen size) error {
	metrics := params{"width": screen.Width, "height": screen.Height, "deviceScaleFactor": 1, "mobile": true}
	if err := t.do(ctx, "Emulation.setDeviceMetricsOverride", metrics); err != nil {
		return err
	}
	// By way of a blank page, since an address that differs only in its fragment would not be loaded again.
	if err := t.do(ctx, "Page.navigate", params{"url": "about:blank"}); err != nil {
		return err
	}
	t.begin(t.target)
	var outcome struct{ IsDownload bool }
	if err := t.call(ctx, t.session, "Page.navigate", params{"url": address}, &outcome); err != nil {
		return err
	}
	if outcome.IsDownload {
		t.note("That address is a download, which was not made.")
	}
	t.settle(ctx)
	return nil
}

// tap clicks at a place in the latest picture.
func (t *tab) tap(ctx context.Context, at protocol.Tap, screen size) error {
	x, y := at.X*t.pictured.Width, at.Y*t.pictured.Height
	now, err := t.scrollTo(ctx, 0)
	// What is fixed to the screen is pictured at the top of the page, and is there only while that is not scrolled.
	if err == nil && y >= now.Viewport.ClientHeight {
		now, err = t.scrollTo(ctx, y-now.Viewport.ClientHeight/2)
	}
	if err != nil {
		return err
	}
	t.begin(t.target)
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		event := params{
			"type": kind, "button": "left", "clickCount": 1, "x": x - now.Viewport.PageX, "y": y - now.Viewport.PageY,
		}
		if err := t.do(ctx, "Input.dispatchMouseEvent", event); err != nil {
			return err
		}
	}
	t.settle(ctx)
	opened, err := t.closeOthers(ctx)
	if err != nil || !strings.HasPrefix(opened, "http") {
		return err
	}
	return t.load(ctx, opened, screen)
}

// closeOthers closes the windows that the page has opened, and returns the address of one.
func (t *tab) closeOthers(ctx context.Context) (address string, _ error) {
	var list struct {
		TargetInfos []struct{ TargetID, Type, URL string }
	}
	if err := t.call(ctx, "", "Target.getTargets", nil, &list); err != nil {
		return "", err
	}
	for _, other := range list.TargetInfos {
		if other.Type == "page" && other.TargetID != t.target {
			address = other.URL
			_ = t.call(ctx, "", "Target.closeTarget", params{"targetId": other.TargetID}, nil) // or it has gone
		}
	}
	return address, nil
}

func (t *tab) scrollTo(ctx context.Context, top float64) (now layout, _ error) {
	script := fmt.Sprintf(`scrollTo({left: 0, top: %f, behavior: "instant"})`, top)
	if err := t.do(ctx, "Runtime.evaluate", params{"expression": script}); err != nil {
		return now, err
	}
	err := t.call(ctx, t.session, "Page.getLayoutMetrics", nil, &now)
	return now, err
}

// capture pictures the page from its top, as far down as the limits allow.
func (t *tab) capture(ctx context.Context, screen size) (protocol.Page, error) {
	now, err := t.scrollTo(ctx, 0)
	if err != nil {
		return protocol.Page{}, err
	}
	// A page that was not made for phones is wider than the screen, and is scaled down as a phone would.
	width := max(now.Viewport.ClientWidth, 1)
	scale := density * screen.Width / width
	height := min(now.Content.Height, math.Floor(maxPixels/(density*screen.Width))/scale)
	var shot struct{ Data string }
	for {
		clip := params{"x": 0, "y": 0, "width": width, "height": height, "scale": scale}
		args := params{"format": "jpeg", "quality": quality, "clip": clip, "captureBeyondViewport": true}
		if err := t.call(ctx, t.session, "Page.captureScreenshot", args, &shot); err != nil {
			return protocol.Page{}, err
		}
		if base64.StdEncoding.DecodedLen(len(shot.Data)) <= maxPicture {
			break
		}
		height /= 2
	}
	t.picture, t.pictured = session.NewID(8), size{width, height}
	page := protocol.Page{ID: t.picture, JPEG: shot.Data, Notes: t.takeNotes()}
	if height < now.Content.Height {
		page.Notes = append(page.Notes, "The page goes on below the picture.")
	}
	return page, nil
}

// address returns where the tab is.
func (t *tab) address(ctx context.Context) (*url.URL, error) {
	var answer struct{ TargetInfo struct{ URL string } }
	if err := t.call(ctx, "", "Target.getTargetInfo", params{"targetId": t.target}, &answer); err != nil {
		return nil, err
	}
	return url.Parse(answer.TargetInfo.URL)
}
