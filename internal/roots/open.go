package roots

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rcd/internal/base/disk"
	"rcd/internal/base/plain"
	"rcd/internal/gate"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/state/consent"
	"rcd/internal/worktree/runs"
)

const (
	// surveyLimit ends a look at a repository whose files do not answer.
	surveyLimit = time.Minute
	// maxWorkspaces bounds what devices can open, since every snapshot of the machine describes each.
	maxWorkspaces = 200
)

func (r *roots) open(call *server.Call, args protocol.OpenRepositoryArgs) (protocol.Opened, error) {
	dir, err := r.resolve(args.Dir)
	if err != nil {
		return protocol.Opened{}, err
	}
	top := r.repositoryAround(dir)
	if top == "" {
		return protocol.Opened{}, notUnderARoot(args.Dir)
	}
	if w, err := r.Workspaces.Around(dir); err == nil && disk.Within(w.Dir, top) {
		return protocol.Opened{Dir: dir, Workspace: w.Dir}, nil
	}
	if len(r.Workspaces.All()) >= maxWorkspaces {
		return protocol.Opened{}, protocol.Errorf(protocol.CodeLimit, "%d workspaces are open already", maxWorkspaces).
			Fix("close some with rcd workspaces rm").Offer(protocol.StepAtMachine)
	}
	opened := protocol.Opened{Dir: dir, Workspace: top}
	wanted := consent.Workspace{Dir: top, Mode: protocol.ModeWorktree}
	trust, err := r.survey(call.Ctx, wanted)
	if err != nil {
		return protocol.Opened{}, err
	}
	if len(trust.Runs) > 0 && args.Confirm != trust.Token {
		opened.Ask = &trust
		return opened, nil
	}
	if r.repositoryAround(dir) != top || disk.RealPath(top) != top { // the survey took time
		return protocol.Opened{}, notUnderARoot(args.Dir)
	}
	wanted.Check = runs.AgreedCheck(trust)
	if _, err := r.Workspaces.Open(call.Ctx, wanted); err != nil {
		return protocol.Opened{}, err
	}
	return opened, r.Opened(call.Ctx, top)
}

func notUnderARoot(typed string) error {
	return protocol.Errorf(protocol.CodeNotFound, "%s is not in a repository under a root",
		plain.Short(typed, maxQuoted)).Fix("list the roots with: rcd roots").Offer(protocol.StepLookAgain)
}

// resolve returns the real path of the folder that a client has named.
func (r *roots) resolve(typed string) (string, error) {
	if len(r.Workspaces.Roots()) == 0 {
		return "", notUnderARoot(typed)
	}
	path := typed
	if rest, inHome := strings.CutPrefix(typed, "~/"); inHome {
		path = filepath.Join(r.Paths.User, rest)
	}
	if !filepath.IsAbs(path) {
		return r.byName(filepath.Clean(typed))
	}
	dir, err := gate.RealDir(path)
	if err != nil {
		return "", notUnderARoot(typed)
	}
	return dir, nil
}

// byName finds the only listed repository that has this name, or else whose name ends so.
func (r *roots) byName(name string) (string, error) {
	listed, err := r.list(nil, protocol.None{})
	if err != nil {
		return "", err
	}
	var exact, ending []string
	for _, repository := range listed.Repositories {
		if repository.Name == name {
			exact = append(exact, repository.Dir())
		} else if strings.HasSuffix(repository.Name, "/"+name) {
			ending = append(ending, repository.Dir())
		}
	}
	if len(exact) == 0 {
		exact = ending
	}
	switch len(exact) {
	case 0:
		return "", notUnderARoot(name)
	case 1:
		return exact[0], nil
	}
	slices.Sort(exact)
	return "", protocol.Errorf(protocol.CodeAmbiguous, "several repositories are named %s: %s",
		name, plain.Short(strings.Join(exact, ", "), maxQuoted)).Fix("give the whole path")
}

// repositoryAround returns the top of the innermost checkout that holds a real path and lies below a root, if any.
func (r *roots) repositoryAround(dir string) string {
	if r.isRcds(dir) {
		return ""
	}
	for ; r.isBelowARoot(dir); dir = filepath.Dir(dir) {
		if r.yard.holds(dir) {
			return ""
		}
		if _, isRepository := lastUsed(dir); isRepository {
			return dir
		}
	}
	return ""
}

// isBelowARoot takes a real path. Roots are stored as real paths too, so no link can lead out of one.
func (r *roots) isBelowARoot(dir string) bool {
	return slices.ContainsFunc(r.Workspaces.Roots(), func(root string) bool { return strings.HasPrefix(dir, root+"/") })
}

// survey fails for a repository that cannot be opened, so that nobody is asked in vain.
func (r *roots) survey(ctx context.Context, w consent.Workspace) (none protocol.Trust, _ error) {
	ctx, cancel := context.WithTimeout(ctx, surveyLimit)
	defer cancel()
	if err := checkPolicy(); err != nil {
		return none, err
	}
	checkout, repository, err := runs.Homes(ctx, w.Dir)
	if err != nil {
		return none, cannotSurvey(w.Dir, err)
	}
	if !disk.SpelledAlike(checkout, w.Dir) || !r.isBelowARoot(disk.Spelling(repository)) {
		return none, protocol.GateErrorf(gate.Consent, "git would take %s to files that are elsewhere", w.Dir).
			Fix("if you trust it, open it by running rcd there").Offer(protocol.StepAtMachine)
	}
	if _, err := r.Workspaces.Check(ctx, w); err != nil {
		return none, err
	}
	trust, err := runs.Survey(ctx, w.Dir, r.Others(w.Dir))
	if err != nil {
		return none, cannotSurvey(w.Dir, err)
	}
	return trust, nil
}

func cannotSurvey(dir string, cause error) error {
	return protocol.GateErrorf(gate.Consent, "rcd cannot tell what %s would run: %v", dir, cause).
		Fix("put that right; or if you trust it, open it by running rcd there").Offer(protocol.StepAtMachine)
}
