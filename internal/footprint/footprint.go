// Package footprint gives back memory that a process has finished with.
package footprint

import "runtime/debug"

// Trim returns the free heap to the system, and lets go of the program's own
// pages, most of which only its start has touched. Call it when work is over.
func Trim() {
	debug.FreeOSMemory()
	unmapProgram()
}
