package seat

import (
	"os"
	"os/signal"
	"syscall"
	"time"
)

// stopWait is how long the kernel may take to stop this process. It never does if no shell could continue it.
const stopWait = time.Second

// suspend stops this job as Ctrl-Z would, and returns once the shell has continued it.
func suspend() {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	_ = syscall.Kill(0, syscall.SIGTSTP)
	select {
	case <-continued:
	case <-time.After(stopWait):
	}
}
