package daemon

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/measure"
	"rcd/internal/protocol"
)

// A product is rcd or its rival, behind a gateway, with the pinned Claude Code and the scripted model.
type product interface {
	// on returns its machine and the name of its program.
	on() (*harness.Machine, string)
	// start returns when a phone could begin a session.
	start()
	stop()
	// unpacked lists the folders that its first run installs.
	unpacked() []string
	// open begins a session in a new worktree.
	open() (id string)
	send(id, prompt string)
	awaitIdle(id string)
	// show opens a session in a browser that has never seen the product.
	show(phone *browser.Phone, id string)
	// warning is what its page says of a dead link.
	warning() string
}

// BenchmarkSideBySide takes each measure of rcd, and then of HAPI by the same code.
func BenchmarkSideBySide(b *testing.B) {
	for _, measure := range []struct {
		name string
		take func(*testing.B, product, *browser.Gateway)
	}{
		{"Start", measureStart}, {"Weight", measureWeight}, {"FirstLoad", measureFirstLoad},
		{"TextToPage", measureTextToPage}, {"DeadLink", measureDeadLink},
	} {
		for _, rival := range []struct {
			name    string
			install func(*testing.B, *browser.Gateway) product
		}{{"rcd", newRCD}, {"HAPI", newHAPI}} {
			b.Run(measure.name+"/"+rival.name, func(b *testing.B) {
				gateway := browser.NewGateway(b)
				p := rival.install(b, gateway)
				p.start()
				measure.take(b, p, gateway)
				b.ReportMetric(0, "ns/op")
			})
		}
	}
}

type rcdProduct struct {
	*harness.Machine
	flags []string
}

func newRCD(b *testing.B, gateway *browser.Gateway) product {
	r := rcdProduct{measure.Machine(b), gateway.Flags()}
	r.UseClaude()
	return r
}

func (r rcdProduct) on() (*harness.Machine, string) { return r.Machine, "rcd" }
func (r rcdProduct) stop()                          { r.Shutdown() }
func (r rcdProduct) unpacked() []string             { return nil }
func (r rcdProduct) warning() string                { return "The machine does not answer" }
func (r rcdProduct) send(id, prompt string)         { r.Send(id, prompt) }
func (r rcdProduct) awaitIdle(id string)            { r.AwaitState(id, protocol.Idle) }

func (r rcdProduct) start() {
	r.Start(r.flags...)
	r.AwaitBridge(protocol.BridgeConnected)
}

func (r rcdProduct) open() string {
	return r.Run("new", "--agent", harness.Claude, "--title", "The task")
}

func (r rcdProduct) show(phone *browser.Phone, _ string) {
	phone.Open(r.Run("pair", "--url"))
	phone.TapText("The task")
}

func programOf(p product) string {
	m, name := p.on()
	path, err := filepath.EvalSymlinks(filepath.Join(m.Bin, name))
	harness.Check(m.T, err)
	return path
}

// ownProcesses lists those that run the product's program, which leaves out the agents.
func ownProcesses(p product) (pids []int) {
	m, _ := p.on()
	for _, process := range m.Processes() {
		if path, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", process.PID)); path == programOf(p) {
			pids = append(pids, process.PID)
		}
	}
	return pids
}

// answer has the model say a new word in a session, and calls due just before it does.
func answer(p product, id string, due func(word string)) (word string, sent time.Time) {
	m, _ := p.on()
	word = "word" + rand.Text()
	p.send(id, harness.Script(harness.Hold(word), harness.Say(word)))
	m.Model.AwaitHold(word)
	// The pause lets the product finish handling the prompt, as a real model's delay would.
	time.Sleep(time.Second)
	due(word)
	sent = time.Now()
	m.Model.Release(word)
	return word, sent
}

func answeredSession(p product) (id, word string) {
	id = p.open()
	word, _ = answer(p, id, func(string) {})
	p.awaitIdle(id)
	return id, word
}

// measureStart times the starts that follow the first.
func measureStart(b *testing.B, p product, _ *browser.Gateway) {
	var samples []time.Duration
	for b.Loop() {
		for range 7 {
			p.stop()
			began := time.Now()
			p.start()
			samples = append(samples, time.Since(began))
		}
	}
	measure.ReportTimes(b, samples)
}

func measureWeight(b *testing.B, p product, gateway *browser.Gateway) {
	// Only the browser can look up the usual address, and an rcd that cannot reach its own goes on trying.
	if r, isRCD := p.(rcdProduct); isRCD {
		r.stop()
		r.flags = gateway.LocalFlags()
		r.start()
	}
	m, _ := p.on()
	var size int64
	for _, root := range append(p.unpacked(), programOf(p)) {
		harness.Check(b, filepath.Walk(root, func(_ string, file fs.FileInfo, err error) error {
			if err == nil && file.Mode().IsRegular() {
				size += file.Size()
			}
			return err
		}))
	}
	b.ReportMetric(float64(size)/(1<<20), "installed-MiB")

	// PSS counts the program's own pages, which the kernel can drop at will. Anonymous memory it cannot.
	type weight struct{ pss, anonymous float64 }
	weigh := func() weight {
		return weight{
			measure.MemoryMiB(m, "Pss", ownProcesses(p)...), measure.MemoryMiB(m, "Pss_Anon", ownProcesses(p)...),
		}
	}
	report := func(name string, w weight) {
		b.ReportMetric(w.pss, name+"-PSS-MiB")
		b.ReportMetric(w.anonymous, name+"-anon-MiB")
	}
	cpu := func() (used time.Duration) {
		for _, pid := range ownProcesses(p) {
			used += measure.CPUTime(m, pid)
		}
		return used
	}
	report("started", weigh())
	time.Sleep(measure.Settling)
	const watched = time.Minute // two periods of rcd's slowest timer
	before := cpu()
	time.Sleep(watched)
	b.ReportMetric(100*float64(cpu()-before)/float64(watched), "idle-CPU-%")
	idle := weigh()
	report("idle", idle)

	sessions := 0
	for _, total := range []int{1, 3, 8} {
		for ; sessions < total; sessions++ {
			answeredSession(p)
		}
		report(fmt.Sprint("busy-with-", total), weigh())
		time.Sleep(measure.Settling)
		now, n := weigh(), float64(total)
		report(fmt.Sprint("each-of-", total), weight{(now.pss - idle.pss) / n, (now.anonymous - idle.anonymous) / n})
	}
}

// tolerant keeps what a page logs from failing a measurement.
type tolerant struct{ testing.TB }

func (tolerant) Errorf(string, ...any) {}

func shownSession(b *testing.B, p product) (*browser.Phone, string) {
	id, word := answeredSession(p)
	phone := browser.New(tolerant{b})
	p.show(phone, id)
	phone.See(word)
	return phone, id
}

// measureFirstLoad counts the bytes that a new browser gets until it shows a session's answer.
func measureFirstLoad(b *testing.B, p product, gateway *browser.Gateway) {
	shownSession(b, p)
	b.ReportMetric(float64(gateway.Downloaded.Load())/1000, "wire-kB")
}

// measureTextToPage times a whole answer of one word, since HAPI shows nothing sooner.
func measureTextToPage(b *testing.B, p product, _ *browser.Gateway) {
	phone, id := shownSession(b, p)
	var samples []time.Duration
	for range 15 {
		_, sent := answer(p, id, func(word string) { browser.Eval[bool](phone, fmt.Sprintf(browser.PaintedAt, word)) })
		samples = append(samples, time.UnixMilli(browser.Eval[int64](phone, "painted")).Sub(sent))
		p.awaitIdle(id)
	}
	measure.ReportTimes(b, samples)
}

// measureDeadLink times a visible page's warning, on a link that goes silent just after an answer.
func measureDeadLink(b *testing.B, p product, gateway *browser.Gateway) {
	phone, id := shownSession(b, p)
	word, _ := answer(p, id, func(string) {})
	phone.See(word)
	gateway.Mute.Store(true)
	began := time.Now()
	for !strings.Contains(phone.Text(), p.warning()) {
		time.Sleep(50 * time.Millisecond)
		if time.Since(began) > 5*time.Minute {
			b.Fatalf("the page never noticed:\n%s", phone.Text())
		}
	}
	b.ReportMetric(time.Since(began).Seconds(), "noticed-s")
}
