package dirwatch

// A Watcher does not exist on macOS: kqueue needs a descriptor for each file, and FSEvents needs cgo.
type Watcher struct{}

func New() *Watcher { return nil }

func (*Watcher) Close()                              {}
func (*Watcher) Add(string, string) bool             { return false }
func (*Watcher) Forget(func(string) bool)            {}
func (*Watcher) Await() bool                         { return false }
func (*Watcher) Drain(func(string, bool, bool)) bool { return false }
