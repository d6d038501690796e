// Package footprint measures a process's memory, and gives back what it has finished with.
package footprint

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Trim returns the free heap to the system. Call it when work is over.
func Trim() {
	runtime.GC() // what lies in a sync.Pool outlives one collection
	debug.FreeOSMemory()
}

// LiveHeap returns the bytes that the last collection found in use.
func LiveHeap() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// A Trimmer gives memory back to the system once a burst of work is over.
type Trimmer struct {
	seen    uint64
	trimmed bool
}

// TrimAtRest takes a count of the work done, which stands still while nothing happens.
func (t *Trimmer) TrimAtRest(work uint64) {
	if work != t.seen {
		*t = Trimmer{seen: work}
	} else if !t.trimmed {
		t.trimmed = true
		Trim()
	}
}
