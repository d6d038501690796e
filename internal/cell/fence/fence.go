// Package fence starts a program that can read, write and run only the files that it is given, through Landlock.
// It is for rcd's own git: that reads no settings of the agent's, but an agent could lead it astray with a symlink.
package fence

// A Fence lists what a program may use. A folder includes all below it, and a missing path is left out.
type Fence struct {
	Read []string
	// Write implies Read.
	Write []string
	// Run lists the programs that it may start, itself and its loader included.
	Run []string
}
