package relay

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// ServeMetrics answers in Prometheus's text format. It belongs on a listener
// that the public cannot reach.
func (s *Server) ServeMetrics(w http.ResponseWriter, _ *http.Request) {
	counts := s.config.Counters.Snapshot()
	s.mu.Lock()
	gauges := map[string]int{
		"relay_connections":    len(s.peers),
		"relay_machines":       len(s.machines),
		"relay_sse_sessions":   len(s.sessions),
		"relay_leases":         len(s.leases),
		"relay_buffered_bytes": s.buffered,
		"relay_cluster_peers":  len(s.nodes),
	}
	counts["relay_frames"], counts["relay_payload_bytes"] = s.traffic.frames, s.traffic.bytes
	s.mu.Unlock()

	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(gauges)) {
		fmt.Fprintf(&text, "# TYPE rcd_%[1]s gauge\nrcd_%[1]s %d\n", name, gauges[name])
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&text, "# TYPE rcd_%[1]s_total counter\nrcd_%[1]s_total %d\n", name, counts[name])
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = w.Write([]byte(text.String())) // the scraper may have gone
}
