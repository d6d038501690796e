package setups

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/base/pattern"
	"rcd/internal/protocol"
	"rcd/internal/worktree"
)

// maxProjects bounds the subfolders that are installed for one language. More are a collection, and not one product.
const maxProjects = 4

// sideFolders hold projects that the main one builds without.
var sideFolders = pattern.Lazy(
	`(?i)^(\..*|docs?|examples?|samples?|demos?|tests?|testdata|fixtures|templates?|vendor|third[-_]party)$`)

// A survey works out the suggestion for one workspace.
type survey struct {
	worktree.Checkout
	// committed holds every lock file in the repository.
	committed []string
	// projects holds the folders of those that concern the workspace.
	projects []string
	steps    []string
	protocol.SetupSuggestion
}

// suggest returns nil for a workspace with no lock file. It runs none of the repository's code.
func suggest(ctx context.Context, workspace string) (*protocol.SetupSuggestion, error) {
	checkout, err := worktree.CheckoutOf(ctx, workspace)
	if err != nil {
		return nil, err
	}
	s := survey{Checkout: checkout}
	s.committed, err = checkout.Committed(ctx, lockNames())
	if err != nil {
		return nil, err
	}
	for _, managers := range languages {
		for _, folder := range s.projectsOf(managers) {
			if err := s.addProject(ctx, folder, managers); err != nil {
				return nil, err
			}
		}
	}
	if len(s.Locks) == 0 {
		return nil, nil
	}
	s.Recipe.Command = strings.Join(s.steps, "\n") // sh -e stops at the first line that fails
	err = s.addCopies(ctx)
	return &s.SetupSuggestion, err
}

func (s *survey) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// lockedIn returns the managers that have a lock file in folder.
func (s *survey) lockedIn(folder string, managers []manager) []manager {
	return slices.DeleteFunc(slices.Clone(managers), func(m manager) bool {
		return !slices.Contains(s.committed, filepath.Join(folder, m.lock))
	})
}

// projectsOf returns the nearest folder at or above the workspace that has a lock file of one language, as in a
// monorepo. Failing that, it returns those right below it, such as frontend.
func (s *survey) projectsOf(managers []manager) (folders []string) {
	for folder := s.Folder; ; folder = filepath.Dir(folder) {
		if len(s.lockedIn(folder, managers)) > 0 {
			return []string{folder}
		}
		if folder == filepath.Dir(folder) {
			break
		}
	}
	for _, lock := range s.committed {
		folder := filepath.Dir(lock)
		ours := slices.ContainsFunc(managers, func(m manager) bool { return m.lock == filepath.Base(lock) })
		below := filepath.Dir(folder) == s.Folder && !sideFolders().MatchString(filepath.Base(folder))
		if ours && below && checkPath(folder) == nil {
			folders = append(folders, folder)
		}
	}
	folders = slices.Compact(folders)
	if len(folders) > maxProjects {
		s.note("Of %d folders with such a lock file, only the first %d are installed.", len(folders), maxProjects)
		return folders[:maxProjects]
	}
	return folders
}

func (s *survey) addProject(ctx context.Context, folder string, managers []manager) error {
	rivals := s.lockedIn(folder, managers)
	chosen, err := s.choose(ctx, folder, rivals)
	if err != nil {
		return err
	}
	lock := filepath.Join(folder, chosen.lock)
	s.Locks, s.projects = append(s.Locks, lock), append(s.projects, folder)
	for _, other := range rivals {
		if other.program != chosen.program {
			s.note("%s is passed over for %s.", filepath.Join(folder, other.lock), lock)
		}
	}
	command := chosen.commandIn(filepath.Join(s.Root, folder))
	if command == "" {
		s.note("%s is left out: it needs %s, which is not on rcd's PATH.", lock, chosen.program)
		return nil
	}
	way, err := filepath.Rel(s.Folder, folder)
	if way != "." {
		command = fmt.Sprintf("(cd %s && %s)", shellFolder(way), command)
	}
	s.steps = append(s.steps, command)
	return err
}

// choose takes the manager that package.json names, or else the one whose lock file was committed last.
func (s *survey) choose(ctx context.Context, folder string, rivals []manager) (manager, error) {
	if len(rivals) == 1 {
		return rivals[0], nil
	}
	declared := declaredManager(filepath.Join(s.Root, folder))
	var locks []string
	for _, m := range rivals {
		if m.program == declared {
			return m, nil
		}
		locks = append(locks, filepath.Join(folder, m.lock))
	}
	latest, err := s.LastChanged(ctx, locks)
	newest := slices.IndexFunc(locks, func(lock string) bool { return slices.Contains(latest, lock) })
	return rivals[max(newest, 0)], err
}

var plainFolder = pattern.Lazy(`^[\w./-]+$`)

// shellFolder writes a relative path for cd. The leading dot keeps it from being an option, or a name in CDPATH.
func shellFolder(path string) string {
	if filepath.IsLocal(path) {
		path = "./" + path
	}
	if plainFolder().MatchString(path) {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
