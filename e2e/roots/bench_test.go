package roots

import (
	"fmt"
	"os"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/measure"
	"rcd/internal/protocol"
)

// withRepositories starts a machine whose root has that many repositories, ten in each folder.
func withRepositories(b *testing.B, count int) (m *harness.Machine, dirs []string) {
	m, root := withRoot(b)
	for i := range count {
		dirs = append(dirs, fmt.Sprintf("%s/%d/project-%d", root, i/10, i))
		harness.Check(b, os.CopyFS(dirs[i], os.DirFS(m.Repo)))
	}
	return m, dirs
}

// BenchmarkTenfoldRepositoriesListed lists them twenty times.
func BenchmarkTenfoldRepositoriesListed(b *testing.B) {
	measure.Tenfold(b, 100, func(b *testing.B, count int) (*harness.Machine, func()) {
		m, _ := withRepositories(b, count)
		return m, func() {
			for range 20 {
				list := harness.Call(m, protocol.ListRepositories, protocol.None{})
				expect.Equal(b, "repositories", len(list.Repositories), count)
			}
		}
	})
}

// BenchmarkTenfoldRepositoriesOpened makes each a workspace, while a client watches as a phone does.
func BenchmarkTenfoldRepositoriesOpened(b *testing.B) {
	measure.Tenfold(b, 15, func(b *testing.B, count int) (*harness.Machine, func()) {
		m, dirs := withRepositories(b, count)
		return m, func() {
			opened := 0
			m.AwaitMachine("the workspaces", func(machine protocol.Machine) bool {
				if opened < count && len(machine.Workspaces) == 1+opened {
					harness.Call(m, protocol.OpenRepository, protocol.OpenRepositoryArgs{Dir: dirs[opened]})
					opened++
				}
				return len(machine.Workspaces) == 1+count
			})
		}
	})
}
