package supervisor

import (
	"context"

	"rcd/internal/addon"
	"rcd/internal/confine"
	"rcd/internal/conversation"
	"rcd/internal/desk"
	"rcd/internal/execs"
	"rcd/internal/files"
	"rcd/internal/forge"
	"rcd/internal/forks"
	"rcd/internal/journal"
	"rcd/internal/moves"
	"rcd/internal/ports"
	"rcd/internal/preview"
	"rcd/internal/review"
	"rcd/internal/schedule"
	"rcd/internal/search"
	"rcd/internal/shells"
	"rcd/internal/trash"
)

// A directory hands runners to another package as S, the small interface that this package has declared for them.
type directory[S any] struct{ registry *sessionRegistry }

// These are every S.
var (
	_ addon.Session        = (*runner)(nil)
	_ confine.Session      = (*runner)(nil)
	_ conversation.Session = (*runner)(nil)
	_ desk.Session         = (*runner)(nil)
	_ execs.Session        = (*runner)(nil)
	_ files.Session        = (*runner)(nil)
	_ forks.Session        = (*runner)(nil)
	_ forge.Session        = (*runner)(nil)
	_ moves.Session        = (*runner)(nil)
	_ ports.Session        = (*runner)(nil)
	_ preview.Session      = (*runner)(nil)
	_ review.Session       = (*runner)(nil)
	_ schedule.Session     = (*runner)(nil)
	_ search.Session       = (*runner)(nil)
	_ shells.Session       = (*runner)(nil)
	_ trash.Session        = (*runner)(nil)
)

func (directory[S]) give(s *runner, err error) (none S, _ error) {
	if s == nil {
		return none, err
	}
	return any(s).(S), err
}

func (d directory[S]) Resolve(name string) (S, error) { return d.give(d.registry.resolve(name)) }

func (d directory[S]) ResolveAny(name string) (S, error) { return d.give(d.registry.resolveAny(name)) }

func (d directory[S]) Around(dir string) (S, error) {
	s, err := d.registry.around(dir)
	if s != nil {
		d.registry.visit(s)
	}
	return d.give(s, err)
}

func (d directory[S]) Recent() (all []S) {
	for _, s := range d.registry.recent() {
		all = append(all, any(s).(S))
	}
	return all
}

func (d directory[S]) Walk(ctx context.Context, filter journal.Filter, visit func(S)) error {
	return d.registry.walk(ctx, filter, func(s *runner) { visit(any(s).(S)) })
}

func (d directory[S]) NextChange() <-chan struct{} { return d.registry.d.news.next() }
