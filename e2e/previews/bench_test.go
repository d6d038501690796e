package previews

import (
	"io"
	"strconv"
	"testing"

	"rcd/e2e/harness/measure"
)

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

// BenchmarkPreviewEcho uploads a gigabyte through a preview, to a server that sends it back.
func BenchmarkPreviewEcho(b *testing.B) {
	const size = 1e9
	m, sites := withSites(b, 1)
	v := enter(b, sites[0].Link())
	peak := func() float64 {
		return measure.ProcNumber(m, "/proc/"+strconv.Itoa(m.PID())+"/status", "VmHWM:") / 1024
	}
	before := peak()
	b.SetBytes(size)
	for b.Loop() {
		if n := v.post("/echo", io.LimitReader(zeros{}, size)); n != size {
			b.Fatalf("%d bytes came back", n)
		}
	}
	b.ReportMetric(peak()-before, "peak-rise-MiB")
}
