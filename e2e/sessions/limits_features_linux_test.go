package sessions

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/memcap"
	"rcd/e2e/harness/site"
	"rcd/e2e/harness/workbench"
	"rcd/internal/client"
	"rcd/internal/frame"
	"rcd/internal/protocol"
)

// longestRefusal is far less than the inputs here, which a refusal must not repeat.
const longestRefusal = 65 << 10

// refuses sends a command, and wants a short refusal with a cause and a remedy.
func refuses[Args, Result any](m *harness.Machine, op protocol.Op[Args, Result], args Args, cause string) {
	m.T.Helper()
	_, err := harness.TryCall(m, op, args)
	refusal, ok := errors.AsType[*protocol.Error](err)
	if !ok || refusal.Remedy == "" || !strings.Contains(refusal.Message, cause) ||
		len(refusal.Message+refusal.Remedy) > longestRefusal {
		m.T.Errorf("%s gives %.300q; want a short refusal with %q and a remedy", op.Name, fmt.Sprint(err), cause)
	}
}

// cappedBench is a session on a capped daemon. prepare runs before that starts.
func cappedBench(t *testing.T, prepare func(*harness.Machine)) workbench.Bench {
	t.Parallel()
	m := harness.New(t)
	prepare(m)
	memcap.Start(m)
	return workbench.Open(m)
}

// The name has it run at full size in make soak.
func TestSoakHugeArgumentsAreRefusedUnderAMemoryCap(t *testing.T) {
	w := cappedBench(t, func(*harness.Machine) {})
	m, id := w.Machine, w.ID
	root := m.Dir + "/projects"
	m.PutFiles(root, "note", "")
	m.Run("roots", "add", "--yes", root)
	long := strings.Repeat("x", harness.Rounds(200<<10, 7<<20))
	many := make([]string, 200_000)
	for i := range many {
		many[i] = fmt.Sprint(i)
	}
	task := protocol.NewSessionArgs{Dir: m.Repo, Agent: harness.Fake, Prompt: "go"}
	longTask, rivals := task, task
	longTask.Prompt, rivals.Rivals = long[:200<<10], many

	refuses(m, protocol.Search, protocol.SearchArgs{Text: long}, "500 bytes")
	refuses(m, protocol.SearchFiles, protocol.FileSearchArgs{Session: id, Query: long}, "over 500 bytes")
	refuses(m, protocol.ResolvePaths, protocol.ResolveArgs{Session: id, Names: many}, "over 200 names")
	refuses(m, protocol.ReadLines, protocol.LinesArgs{Session: id, Path: long}, "over 4096 bytes")
	refuses(m, protocol.ListFolder, protocol.FolderArgs{Session: id, Path: long}, "over 4096 bytes")
	refuses(m, protocol.StartExec, protocol.StartExecArgs{Session: id, Command: long}, "over 16 KiB")
	refuses(m, protocol.StreamExec, protocol.StreamExecArgs{Session: id, Argv: []string{long}}, "over 127 KiB")
	refuses(m, protocol.AddSchedule, protocol.AddScheduleArgs{Cron: long, New: task}, "too long")
	refuses(m, protocol.AddSchedule, protocol.AddScheduleArgs{At: long, New: task}, "is not a time")
	refuses(m, protocol.AddSchedule, protocol.AddScheduleArgs{Cron: "@daily", New: longTask}, "over 16 KiB")
	refuses(m, protocol.NewSession, rivals, "6 agents")
	recipe := protocol.SetSetupArgs{Dir: m.Repo, Answer: &protocol.Recipe{Command: long}}
	refuses(m, protocol.SetSetup, recipe, "4096 bytes")
	refuses(m, protocol.SetSetup, protocol.SetSetupArgs{Dir: m.Repo, Answer: &protocol.Recipe{Copy: many}}, "50 files")
	refuses(m, protocol.SetMending, protocol.Mending{Dir: m.Repo, Tries: 1 << 40}, "10")
	refuses(m, protocol.OpenPreview, protocol.PreviewArgs{Session: id, Port: 80, Path: "/" + long}, "2048 bytes")
	refuses(m, protocol.ShowPage, protocol.PageArgs{Session: id, Port: 80, Path: "/" + long}, "4 KiB")
	refuses(m, protocol.StartClone, protocol.CloneArgs{Root: root, URL: "https://" + long}, "not the address")
	refuses(m, protocol.CreateRepository, protocol.CreateRepositoryArgs{Root: root, Name: long}, "cannot name")
	refuses(m, protocol.RunSchedule, protocol.ScheduleArgs{Schedule: long}, "")
	refuses(m, protocol.AttachShell, protocol.AttachShellArgs{Session: id, Shell: long, Cols: 80, Rows: 24}, "")
	refuses(m, protocol.AllowHost, protocol.HostArgs{Session: id, Host: long}, "")
	refuses(m, protocol.Fork, protocol.ForkArgs{Session: id, Agent: long}, "")
	memcap.Expect(m)
}

func TestSoakHugeFilesOfASessionAreCutUnderAMemoryCap(t *testing.T) {
	harness.OnlyInSoak(t)
	w := cappedBench(t, func(*harness.Machine) {})
	m, id := w.Machine, w.ID
	m.Shell(w.WorkDir, `head -c 300000000 /dev/zero | tr '\0' x >line; echo needle >>line
		seq 3000000 >lines; mkdir crowd; cd crowd; seq 6000 | xargs touch`)
	// This says that it is 30,000 pixels square.
	m.PutFiles(w.WorkDir, "wide.gif", "GIF89a\x30\x75\x30\x75\x00\x00\x00;", "heavy.gif", "GIF89a")
	harness.Check(t, os.Truncate(w.WorkDir+"/heavy.gif", 1<<40))

	line := harness.Call(m, protocol.ReadLines, protocol.LinesArgs{Session: id, Path: "line"})
	expect.Equal(t, "the line that is shown", [2]int{len(line.Lines[0]), len(line.Shortened)}, [2]int{8 << 10, 1})
	part := harness.Call(m, protocol.ReadLines, protocol.LinesArgs{Session: id, Path: "lines"})
	expect.Equal(t, "lines in a part", len(part.Lines), 2000)
	crowd := harness.Call(m, protocol.ListFolder, protocol.FolderArgs{Session: id, Path: "crowd"})
	expect.Equal(t, "the folder's list", fmt.Sprint(len(crowd.Entries), crowd.Cut), "5000 true")
	found := harness.Call(m, protocol.SearchFiles, protocol.FileSearchArgs{Session: id, Query: "1", Contents: true})
	expect.Equal(t, "matches", len(found.Matches), 200)
	found = harness.Call(m, protocol.SearchFiles, protocol.FileSearchArgs{Session: id, Query: "needle", Contents: true})
	harness.Contains(t, fmt.Sprint(found.Gaps), "32 MiB")
	refuses(m, protocol.ReadPicture, protocol.PictureArgs{Session: id, Path: "heavy.gif"}, "over 5 MiB")
	refuses(m, protocol.ReadPicture, protocol.PictureArgs{Session: id, Path: "wide.gif"}, "too many")
	memcap.Expect(m)
}

func TestSoakWhatRunsAtOnceIsBoundedUnderAMemoryCap(t *testing.T) {
	harness.OnlyInSoak(t)
	w := cappedBench(t, func(*harness.Machine) {})
	m := w.Machine
	command := protocol.StartExecArgs{Session: w.ID, Command: "sleep 3600"}
	shell := protocol.OpenShellArgs{Session: w.ID, Cols: 80, Rows: 24}
	view := protocol.AttachShellArgs{Session: w.ID, Cols: 80, Rows: 24}
	for range 8 {
		harness.Call(m, protocol.StartExec, command)
		view.Shell = harness.Call(m, protocol.OpenShell, shell).ID
	}
	refuses(m, protocol.StartExec, command, "8 commands")
	refuses(m, protocol.OpenShell, shell, "8 terminals")
	for range 8 {
		_, err := client.OpenStream(t.Context(), m.Dial(), protocol.AttachShell, view)
		harness.Check(t, err)
	}
	refuses(m, protocol.AttachShell, view, "8 clients")

	schedule := protocol.AddScheduleArgs{Cron: "@yearly", New: protocol.NewSessionArgs{
		Dir: m.Repo, Agent: harness.Fake, Prompt: strings.Repeat("x", 16<<10),
	}}
	for range 50 {
		harness.Call(m, protocol.AddSchedule, schedule)
	}
	refuses(m, protocol.AddSchedule, schedule, "50 schedules")
	memcap.Expect(m)
}

// flood prints more than the cap, with no end of a line.
const flood = `head -c 300000000 /dev/zero | tr "\0" x`

func TestSoakFloodsOfOutputKeepTheirEndsUnderAMemoryCap(t *testing.T) {
	harness.OnlyInSoak(t)
	w := cappedBench(t, func(m *harness.Machine) {
		m.CommitFiles(m.Repo, ".rcd.toml", "check = '"+flood+"; echo; echo the check ends; exit 1'")
		m.Link("stty", harness.NeedProgram(t, "stty"))
	})
	m, id := w.Machine, w.ID
	checked := m.Try("check", id)
	harness.Contains(t, checked.Stdout+checked.Stderr, "the check ends")
	expect.Equal(t, "whether the output was cut", len(checked.Stdout+checked.Stderr) < 300<<10, true)
	passed := m.Shell(m.Repo, "rcd exec "+id+" -- sh -c '"+flood+"' | wc -c")
	expect.Equal(t, "what rcd exec passes on", passed, "300000000")

	// The terminal's holder has the cap too. It is asked for the largest size, and gets a title with no end.
	shell := harness.Call(m, protocol.OpenShell, protocol.OpenShellArgs{Session: id, Cols: 80, Rows: 24}).ID
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	c := m.Dial()
	context.AfterFunc(ctx, c.Close)
	stream, err := client.OpenStream(ctx, c, protocol.AttachShell,
		protocol.AttachShellArgs{Session: id, Shell: shell, Cols: 80, Rows: 24})
	harness.Check(t, err)
	frames := frame.New(stream)
	harness.Check(t, frames.Write(frame.Resize, frame.SizePayload(65535, 65535)))
	line := `echo $PPID >holder; printf '\033]0;'; ` + flood + `; printf '\007'; seq 200000; echo size $(stty size)`
	harness.Check(t, frames.Write(frame.Stdin, []byte(line+"\r")))
	for shown := ""; !strings.Contains(shown, "size 500 1000"); {
		_, payload, err := frames.Read()
		harness.Check(t, err)
		shown = shown[max(0, len(shown)-100):] + string(payload)
	}
	memcap.ExpectOf(m, "the terminal's holder", m.AwaitPIDFile(w.WorkDir, "holder"))
	_, err = stream.Write([]byte("\x01\xff\xff\xff\xff")) // a frame of 4 GiB
	harness.Check(t, err)
	_, _ = io.Copy(io.Discard, stream)
	expect.Equal(t, "why the stream ended, if it was the test's patience", ctx.Err(), nil)
	memcap.Expect(m)
}

func TestSoakEndlessAnswersOfOtherProgramsAreRefusedUnderAMemoryCap(t *testing.T) {
	harness.OnlyInSoak(t)
	w := cappedBench(t, func(m *harness.Machine) {
		m.WriteProgram("tailscale", "#!/bin/sh\n"+flood)
		m.WriteProgram("gh", "#!/bin/sh\ntest $1 = repo && exec echo https://hub.test/team/app\n"+
			`printf "$(cat "$HOME/head")"; `+flood)
		m.WriteProgram("node", "#!/bin/sh\n"+memcap.Lift+"exec "+harness.NeedProgram(t, "node")+` "$@"`)
	})
	m := w.Machine
	issue := protocol.NewSessionArgs{Dir: m.Repo, Agent: harness.Fake, Issue: "1"}
	m.WriteFile(m.Home+"/head", `HTTP/2.0 200 OK\n\r\n`)
	refuses(m, protocol.NewSession, issue, "over 8 MiB")
	m.WriteFile(m.Home+"/head", `HTTP/2.0 200 OK\n`)
	refuses(m, protocol.NewSession, issue, "headers that have no end")
	harness.Contains(t, m.Refused("reach", "--tailscale"), "too long")

	port := site.Origin(site.Start(m, "shop").Link())
	port = port[strings.LastIndexByte(port, ':')+1:]
	browser, err := net.Dial("tcp", "127.0.0.1:"+port)
	harness.Check(t, err)
	defer browser.Close()
	harness.Check(t, browser.SetDeadline(time.Now().Add(harness.Patience)))
	go func() {
		_, _ = io.Copy(browser, io.MultiReader(strings.NewReader("GET / HTTP/1.1\r\nA: "), endless('x')))
	}()
	answer, _ := io.ReadAll(browser) // the refusal resets the connection
	harness.Contains(t, string(answer), "431 Request Header Fields Too Large")
	memcap.Expect(m)
}
