package agent

// A Resident is a Driver that knows what its program needs of the user's account, so that a sandbox can give it that
// and no more.
type Resident interface {
	// Habitat takes the environment that the program would have outside.
	Habitat(env []string) Habitat
}

// A Habitat is what one agent needs in a sandbox. Its paths are absolute, and need not exist.
type Habitat struct {
	// Settings are the files that may name a model's address, the variable with its key, or a script.
	Settings []string
	// Rewritten are those of the Settings that the agent itself writes whenever it runs.
	Rewritten []string
	// Files are its other files and folders of instructions and extensions. None has a conversation.
	Files []string
	// Logins are the JSON files in which it refreshes its tokens.
	Logins []string
	// Trim, if set, takes out of a file what belongs to other projects than the one in the folders of Project.
	Trim func(path string, content []byte, project Project) []byte
	// Variables are the names of its own. One that ends in * stands for all that begin so.
	Variables []string
	// Set holds entries that keep it from calling hosts that it does not need.
	Set []string
	// Hosts are those of its usual models and of their logins.
	Hosts []string
	// Unneeded are the hosts that it calls by itself, as for statistics. They are refused with no card.
	Unneeded []string
}

// A Project is where a session works: in Dir, for the user's own folders in Roots.
type Project struct {
	Dir   string
	Roots []string
}

// Below returns the paths of names in a folder.
func Below(folder string, names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, folder+"/"+name)
	}
	return paths
}
