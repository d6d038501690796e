package proctree

import (
	"fmt"
	"os"
	"sync/atomic"

	"rcd/internal/cell/layer"
)

// A Confiner makes a session's sandbox ready for one program. It returns the arguments that have rcd run a program in
// there, and the environment which that program may have.
type Confiner func(l layer.Layer, dir string, env []string) (enter, allowed []string, _ error)

var confiner atomic.Pointer[Confiner]

// ConfineWith sets how this process confines others. One that has not called it starts nothing in a confined worktree.
func ConfineWith(c Confiner) { confiner.Store(&c) }

// Confined returns what to start in p's place: p itself, or if its Dir belongs to a confined session, a stand-in that
// runs it in the session's sandbox. Spawn calls it. So must whoever hands a program to another process to start.
func Confined(p Program) (Program, error) {
	if p.Self || p.Fence != nil {
		return p, nil
	}
	l, confined := layer.Of(p.Dir)
	if !confined {
		return p, nil
	}
	confine := confiner.Load()
	if confine == nil {
		return p, fmt.Errorf("%s belongs to a confined session, where only rcd's daemon starts programs", p.Dir)
	}
	self, err := selfPath()
	if err != nil {
		return p, err
	}
	if p.Env == nil {
		p.Env = os.Environ()
	}
	enter, env, err := (*confine)(l, p.Dir, p.Env)
	p.Argv = append(append([]string{self}, enter...), p.Argv...)
	p.Dir, p.Env = "/", env
	return p, err
}
