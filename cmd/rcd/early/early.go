// Package early runs a holder or a keeper before the rest of the program is initialised, and never returns from that.
//
// There is one of these processes for each agent and each command, and they need none of rcd's libraries, whose
// initialisation would be most of their memory and their start. Go initialises a package as soon as its imports are
// done and no package that is ready has a path that sorts before its own. Nearly all that is costly waits for net or
// regexp, which come late by that rule, so nothing that this package imports may need them. A test holds this.
package early

import (
	"fmt"
	"os"

	"rcd/internal/base/plain"
	"rcd/internal/proctree"
	"rcd/internal/sessionhandle/holder"
)

func init() {
	switch {
	case len(os.Args) == 3 && os.Args[1] == holder.Command:
		exit(holder.Run())
	case len(os.Args) > 2 && os.Args[1] == proctree.KeeperCommand:
		exit(proctree.Keep(os.Args[2:]))
	}
}

func exit(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "rcd:", plain.Text(err.Error()))
		os.Exit(1)
	}
	os.Exit(0)
}
