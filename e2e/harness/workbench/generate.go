package workbench

import (
	"fmt"
	"strings"

	"rcd/e2e/harness"
)

// GenerateRepository commits files of about 2 kB each, a hundred to a folder, and checks them out.
func GenerateRepository(m *harness.Machine, files int) {
	var stream strings.Builder
	stream.WriteString(
		"commit refs/heads/main\ncommitter Test <test@example.com> 0 +0000\ndata 0\nfrom refs/heads/main^0\n")
	for i := range files {
		text := strings.Repeat(fmt.Sprintf("line of file number %010d\n", i), 64)
		fmt.Fprintf(&stream, "M 100644 inline src/%d/%d/%d.txt\ndata %d\n%s",
			i/10000, i/100%100, i%100, len(text), text)
	}
	cmd := m.Program("git", "fast-import", "--quiet")
	cmd.Stdin = strings.NewReader(stream.String())
	harness.Check(m.T, cmd.Run())
	m.Git(m.Repo, "reset", "-q", "--hard")
}
