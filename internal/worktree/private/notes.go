package private

import "os"

// rcd keeps these notes in the layer, where the session cannot reach them.
const (
	// noteAgreed is the commit that both repositories were last at, by which a look tells which of them has moved.
	noteAgreed = "agreed"
	// noteOwn is the branch that the private repository began on, and noteFollowed the one that it went on under.
	noteOwn      = "own-branch"
	noteFollowed = "followed-branch"
	// noteLeft is the real worktree's branch while rcd has its HEAD detached, and noteLeftAt where that branch was.
	noteLeft   = "left-branch"
	noteLeftAt = "left-at"
	// noteIndex tells the version of the private index that was last read, and noteStaged what that held.
	noteIndex  = "index-seen"
	noteStaged = "staged"
	// noteMerging is set while the real worktree's MERGE_HEAD is rcd's copy.
	noteMerging = "merging"
	// noteRefs holds the real repository's refs as the session was last shown them, and noteHooks its hooks' paths.
	noteRefs  = "refs.json"
	noteHooks = "hooks-copied"
)

func (r repository) note(name, text string) error {
	return os.WriteFile(r.layer.File(name), []byte(text), 0o600)
}

// noted returns "" for a note that is lost, after which the step that wrote it is done again.
func (r repository) noted(name string) string {
	text, _ := os.ReadFile(r.layer.File(name))
	return string(text)
}
