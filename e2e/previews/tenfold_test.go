package previews

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"sync"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/measure"
	"rcd/e2e/harness/site"
)

// A visitor has entered a preview, as a browser would.
type visitor struct {
	b      *testing.B
	origin string
	client *http.Client
}

func enter(b *testing.B, link string) visitor {
	jar, _ := cookiejar.New(nil)
	v := visitor{b, site.Origin(link), &http.Client{Jar: jar, Transport: new(http.Transport)}}
	b.Cleanup(v.client.CloseIdleConnections)
	_, token, _ := strings.Cut(link, "#")
	v.post("/.rcd/enter", strings.NewReader(fmt.Sprintf(`{"token": %q}`, token)))
	return v
}

// post returns the length of the answer. It may be called from any goroutine.
func (v visitor) post(path string, body io.Reader) (length int64) {
	request, _ := http.NewRequest(http.MethodPost, v.origin+path, body) // the address is well formed
	request.Header.Set("Origin", v.origin)
	response, err := v.client.Do(request)
	if err != nil {
		v.b.Error(err)
		return 0
	}
	defer response.Body.Close()
	length, err = io.Copy(io.Discard, response.Body)
	if err != nil || response.StatusCode >= http.StatusBadRequest {
		v.b.Errorf("%s: %s, %v", path, response.Status, err)
	}
	return length
}

// loadPage asks for all of a page's modules at once, each on a connection of its own, as a tunnel does for a browser
// that speaks HTTP/2.
func (v visitor) loadPage(modules int) {
	var loading sync.WaitGroup
	for module := range modules {
		loading.Go(func() { v.post(fmt.Sprintf("/module-%d.js", module), nil) })
	}
	loading.Wait()
}

// withSites starts a daemon with that many sessions that each run a server, and an address for each one's preview.
func withSites(b *testing.B, count int) (m *harness.Machine, sites []site.Site) {
	m = measure.Machine(b)
	m.UseNode()
	var tunnels []string
	for i := range count {
		tunnels = append(tunnels, fmt.Sprintf(`{url = "http://127.0.0.1:%d", port = %[1]d}`, 7607+i))
	}
	m.Configure(`public_url = "https://desk.test"
		previews.tunnels = [` + strings.Join(tunnels, ", ") + `]`)
	m.Start()
	for i := range count {
		sites = append(sites, site.Start(m, fmt.Sprint("site-", i)))
	}
	return m, sites
}

// BenchmarkTenfoldPreviews opens a preview of each session, and loads a page of 100 modules from it three times.
func BenchmarkTenfoldPreviews(b *testing.B) {
	measure.Tenfold(b, 1, func(b *testing.B, previews int) (*harness.Machine, func()) {
		m, sites := withSites(b, previews)
		return m, func() {
			for _, s := range sites {
				v := enter(b, s.Link())
				for range 3 {
					v.loadPage(100)
				}
			}
		}
	})
}

// BenchmarkTenfoldPreviewModules loads one page ten times.
func BenchmarkTenfoldPreviewModules(b *testing.B) {
	measure.Tenfold(b, 25, func(b *testing.B, modules int) (*harness.Machine, func()) {
		m, sites := withSites(b, 1)
		v := enter(b, sites[0].Link())
		return m, func() {
			for range 10 {
				v.loadPage(modules)
			}
		}
	})
}
