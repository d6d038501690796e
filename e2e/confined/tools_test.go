package confined

import (
	"slices"
	"strings"
	"testing"
	"time"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

// A tool installs the registry's package and prints its text. Its cache is a folder in HOME.
type tool struct {
	name, programs, cache string
	files                 []string
	script                string
}

var goTool = tool{"go", "go", "go/pkg/mod", []string{
	"go.mod", "module demo\ngo 1.21\n",
	"main.go", "package main\nimport `example.com/greeting`\nfunc main() { println(greeting.Text) }",
}, "go mod tidy 2>/dev/null; go install .; ~/go/bin/demo 2>&1"}

var tools = []tool{
	goTool,
	{"npm", "node npm", ".npm/_cacache", []string{"package.json", "{}"},
		`npm install --silent --prefer-offline greeting; node -p 'require("greeting")'`},
	{"pip", "python3", ".cache/pip", nil,
		`python3 -m venv .venv; .venv/bin/pip -q install --trusted-host 127.0.0.1 greeting
		.venv/bin/python -c 'import greeting; print(greeting.text)'`},
	{"cargo", "cargo rustc cc ld as", ".cargo/registry", []string{
		"Cargo.toml", "[package]\nname = 'demo'\nversion = '0.1.0'\n[dependencies]\ngreeting = '1'\n",
		"src/main.rs", `fn main() { println!("{}", greeting::TEXT); }`,
	}, "cargo install -q --debug --path .; ~/.cargo/bin/demo"},
}

func (k tool) setUp(t testing.TB) (*harness.Machine, *registry) {
	m := newMachine(t)
	for name := range strings.FieldsSeq(k.programs) {
		m.Link(name, harness.NeedProgram(t, name))
	}
	m.CommitFiles(m.Repo, append(k.files, "name", k.name)...)
	return m, useRegistry(m)
}

func TestSoakToolsInstallAndReuseTheHostsCaches(t *testing.T) {
	harness.OnlyInSoak(t)
	for _, k := range tools {
		t.Run(k.name, func(t *testing.T) {
			m, r := k.setUp(t)
			m.Start()
			cold := begin(m, "cold", true)
			expect.Equal(t, "with no cache", sh(m, cold, k.script), "hello")
			expect.NoFile(t, m.Home, k.cache)
			expect.Without(t, try(m, cold, "cat ~/.npmrc ~/.cargo/credentials.toml"), secret)

			m.Shell(m.Repo, k.script)
			fingerprint := "find ~/" + k.cache + " -type f -printf '%p %s %T@\n' | sort"
			before, downloads := m.Shell(m.Repo, fingerprint), r.downloads.Load()
			warm := begin(m, "warm", true)
			expect.Equal(t, "with the host's cache", sh(m, warm, k.script), "hello")
			expect.Equal(t, "downloads", r.downloads.Load(), downloads)
			sh(m, warm, "chmod -R u+w ~/"+k.cache+"; find ~/"+k.cache+" -type f -delete")
			expect.Equal(t, "the host's cache", m.Shell(m.Repo, fingerprint), before)
			m.Shell(m.Repo, "chmod -R u+w ~")
		})
	}
}

func median(b *testing.B, name string, times []time.Duration) float64 {
	slices.Sort(times)
	ms := float64(times[len(times)/2]) / float64(time.Millisecond)
	b.ReportMetric(ms, name+"-ms")
	return ms
}

// BenchmarkConfinedStart takes from rcd new until real Claude Code has answered its first prompt.
func BenchmarkConfinedStart(b *testing.B) {
	m := newMachine(b)
	m.UseClaude()
	m.Start()
	times := map[string][]time.Duration{}
	for b.Loop() {
		for _, flag := range []string{"--confined=false", "--confined"} {
			began := time.Now()
			id := m.Run("new", flag, "--agent", harness.Claude, "--title", "bench", "hello")
			m.AwaitText(id, protocol.KindText, "OK.")
			times[flag] = append(times[flag], time.Since(began))
			m.Run("rm", id)
		}
	}
	added := median(b, "confined", times["--confined"]) - median(b, "open", times["--confined=false"])
	b.ReportMetric(added, "added-ms")
}

// BenchmarkConfinedBuild builds a program that uses net/http after an edit, from a build cache that the host has
// filled.
func BenchmarkConfinedBuild(b *testing.B) {
	m, _ := goTool.setUp(b)
	m.CommitFiles(m.Repo, "serve.go", "package main\nimport `net/http`\nvar _ = http.ListenAndServe\n")
	m.Env["CGO_ENABLED"] = "0"
	m.Shell(m.Repo, "go mod tidy; git add .; git commit -qm tidy; go build -o demo .")
	m.Start()
	sessions := map[string]protocol.Session{"open": begin(m, "open", false), "confined": begin(m, "confined", true)}
	times := map[string][]time.Duration{}
	for b.Loop() {
		for name, s := range sessions {
			began := time.Now()
			sh(m, s, "echo \"var _ = $(date +%s%N)\" >>serve.go; go build -o demo .")
			times[name] = append(times[name], time.Since(began))
		}
	}
	b.ReportMetric(median(b, "confined", times["confined"])/median(b, "open", times["open"]), "times")
	m.Shell(m.Repo, "chmod -R u+w ~")
}
