package preview

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"os"
	"time"
)

// ownWithin bounds an exchange that a stranger can have.
const ownWithin = 10 * time.Second

// A notice is a page of rcd's own at a preview's origin.
type notice struct {
	status      int
	Title, Text string
	// Again labels a link to the same address. A tap on it makes the request the page's own.
	Again string
	// Opens marks the page of a link, which has a script.
	Opens bool
}

const howItEnds = "A preview ends when its session stops, its device is revoked, or rcd restarts."

var (
	opening = notice{status: http.StatusOK, Title: "Opening the preview…", Text: howItEnds, Opens: true}
	noPass  = notice{
		status: http.StatusForbidden, Title: "No preview is open in this tab",
		Text: howItEnds + " For a new link, tap Open in the session.",
	}
	notFromPage = notice{
		status: http.StatusForbidden, Title: "Go on to the preview?", Again: "Continue",
		Text: "This address was not opened from the preview itself. Another page may have sent you here.",
	}
	noWorker = notice{
		status: http.StatusForbidden, Title: "No service worker here",
		Text: "A later preview may get this address, so a service worker cannot be installed at it.",
	}
)

func noAnswer(port int) notice {
	return notice{
		status: http.StatusBadGateway, Title: fmt.Sprintf("No answer on port %d", port), Again: "Try again",
		Text: "The session's server has stopped, is restarting, or does not speak plain HTTP.",
	}
}

func (n notice) page() string {
	blanks := map[string]string{"title": html.EscapeString(n.Title), "text": html.EscapeString(n.Text)}
	switch {
	case n.Opens:
		blanks["action"] = `<noscript>The link needs JavaScript.</noscript>` +
			`<script type="module" src="open.js"></script>`
	case n.Again != "":
		blanks["action"] = `<a href="">` + html.EscapeString(n.Again) + "</a>"
	}
	page, _ := pages.ReadFile("pages/notice.html") // it is embedded
	return os.Expand(string(page), func(name string) string { return blanks[name] })
}

func (p *preview) refuse(w http.ResponseWriter, r *http.Request, counter string, why notice) {
	p.owner.Counters.Inc(counter)
	beginOwn(w, r)
	writePage(w, why)
}

// beginOwn prepares an answer that is rcd's and not the server's. It is the last on its connection.
func beginOwn(w http.ResponseWriter, r *http.Request) {
	_ = socketOf(r).SetDeadline(time.Now().Add(ownWithin)) // fails only once it is closed
	header := w.Header()
	header.Set("Connection", "close")
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
}

func writePage(w http.ResponseWriter, n notice) {
	policy := "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"
	switch {
	case n.Opens:
		policy += "; script-src 'self'; connect-src 'self'"
	case n.Again == "":
		policy += "; sandbox" // a tab that shows it is no longer of this origin, and so is not in a later preview's way
	}
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(n.status)
	_, _ = io.WriteString(w, n.page()) // the browser may have gone
}
