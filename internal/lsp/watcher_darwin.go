package lsp

// macOS has no watcher: kqueue needs a descriptor for each file, and FSEvents needs cgo.
type watcher struct{}

func newWatcher() *watcher { return nil }

func (*watcher) close()                              {}
func (*watcher) add(folder, string) bool             { return false }
func (*watcher) drain(func(string, bool, bool)) bool { return false }
