package app

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

func appFile(m *harness.Machine, name, contents string) string {
	path := filepath.Join(m.Dir, name)
	m.WriteFile(path, contents)
	return path
}

func appPicture(t *testing.T, encode func(io.Writer, image.Image) error) []byte {
	picture := image.NewRGBA(image.Rect(0, 0, 300, 200))
	draw.Draw(picture, picture.Rect, image.NewUniform(color.RGBA{0, 128, 255, 255}), image.Point{}, draw.Src)
	var file bytes.Buffer
	harness.Check(t, encode(&file, picture))
	return file.Bytes()
}

const appShowsThePicture = `document.querySelector(".picture canvas")?.getContext("2d")
	.getImageData(9, 9, 1, 1).data.join() === "0,128,255,255"`

func TestAppImportsCompletesAndAttaches(t *testing.T) {
	m := harness.NewWithClaude(t)
	m.Configure("[agents.mute]\nprotocol = \"acp\"\ncommand = [\"sh\", \"-c\", \"cat >/dev/null\"]")
	appCommit(m, "my notes/gate.txt", "the gate code is 4711\n")
	m.WriteFile(m.Home+"/.claude/commands/greet.md", "Greet $ARGUMENTS warmly.\n")
	desk := m.Program(harness.Claude, "-p",
		"the word is apricot "+harness.Script(harness.Hold("desk")))
	harness.Check(t, desk.Start())
	m.Model.AwaitHold("desk")
	m.Start()
	phone := browser.Pair(m)
	phone.Tap("New session")
	harness.Eventually(t, "Claude Code to save the prompt", func() bool {
		return strings.Contains(m.Run("import", "--agent", harness.Claude), "apricot")
	})
	phone.Tap("Continue one from a terminal")
	phone.See("apricot", "claude ·", "Asking mute")
	phone.Check("import-list")
	phone.TapText("apricot")
	phone.See("It is still open", fmt.Sprintf("(pid %d)", desk.Process.Pid))
	phone.Check("import")
	phone.Tap("Take over")
	if desk.Wait() == nil {
		t.Error("the program that was taken over finished its turn")
	}
	phone.See("the word is apricot", "Idle")
	id := browser.Eval[string](phone, `location.hash.split("/").pop()`)
	turns := len(m.Transcript(id).Of(protocol.KindTurnEnd))

	phone.Type("Message", "/gre")
	phone.See("/greet")
	phone.Check("commands")
	phone.Press(kb.Tab + "Ada")
	phone.Tap("Send")
	m.AwaitTurns(id, turns+1)
	harness.Contains(t, m.Model.Last().Messages, "the word is apricot", "Greet Ada warmly.")

	shot := appPicture(t, png.Encode)
	photo := appPicture(t, func(w io.Writer, picture image.Image) error { return jpeg.Encode(w, picture, nil) })
	tooMuch, log := strings.Repeat("x", protocol.MaxAttachment+1), strings.Repeat("a line\n", protocol.MaxPiece/3)
	phone.Attach(appFile(m, "shot.png", string(shot)), appFile(m, "photo.jpg", string(photo)+tooMuch),
		appFile(m, "huge.bin", tooMuch), appFile(m, "build.log", log), appFile(m, "unwanted", "x"))
	phone.See("huge.bin was not attached", "up to 5 MiB")
	phone.Tap("Remove unwanted")
	phone.Type("Message", "see @gat")
	phone.See("@my notes/gate.txt")
	phone.Check("attachments")
	phone.TapText("@my notes/gate.txt")
	phone.Reload()
	phone.Tap("Send")
	prompts := m.AwaitTurns(id, turns+2).Of(protocol.KindUser)
	harness.Contains(t, m.Model.Last().Messages, "the gate code is 4711", base64.StdEncoding.EncodeToString(shot),
		"image/jpeg", "build.log")
	files := prompts[len(prompts)-1].Attachments
	expect.Equal(t, "files sent", len(files), 3)
	expect.Equal(t, "the log arrived whole",
		m.ReadFile(m.Paths.Attachments(), id, files[2].ID, "build.log") == log, true)

	phone.Await(appShowsThePicture)
	phone.Check("images")
	browser.Eval[bool](phone, `document.querySelector(".picture").click(), true`)
	phone.Await(`document.querySelector("dialog canvas")?.height === 200`)
}

func TestAppWorksTheQueueAndWaitsOutALimit(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start()
	phone, id := browser.OpenSession(m, harness.Script(harness.Say("Busy"), harness.Hold("never")))
	phone.See("Busy")
	appSend(phone, "a first thought")
	phone.See("Queued")
	phone.Tap("Edit")
	phone.Type("Queued message", "on second thoughts")
	phone.Check("queue-edit")
	phone.Tap("Save")
	phone.SeeNo("a first thought")
	long := strings.Repeat("line\n", 400) + "its end"
	m.Send(id, long)
	phone.See("from terminal")
	phone.Tap("Send now")
	phone.See("Interrupted", "OK.", "Paused")
	phone.Tap("To composer")
	phone.SeeNo("Paused")
	expect.Equal(t, "the composer has the whole prompt", phone.Value("Message") == long, true)
	if input := m.FakeInput(); !strings.Contains(input, "on second thoughts") || strings.Contains(input, "its end") {
		t.Errorf("the agent was sent:\n%s", input)
	}

	phone.Type("Message", "see this")
	phone.PasteImage(appPicture(t, png.Encode))
	// This must work whether or not the first picture's upload has finished.
	phone.Paste()
	phone.Await(`document.querySelectorAll(".file-chip button").length === 2`)
	phone.Tap("Send")
	prompts := m.AwaitText(id, protocol.KindUser, "see this").Of(protocol.KindUser)
	if pasted := prompts[len(prompts)-1].Attachments; len(pasted) != 2 || pasted[0].Name != "image.png" {
		t.Errorf("the prompt came with %+v, want the pasted pictures", pasted)
	}
	phone.Await(appShowsThePicture)
	m.AwaitTurns(id, 3)

	phone.SetTimeZone("Asia/Kathmandu")
	resets := time.Now().Add(time.Hour).In(time.FixedZone("Kathmandu", (5*60+45)*60))
	limit := fmt.Sprintf(`{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":%d}}`,
		resets.Unix())
	appSend(phone, harness.Script(harness.Raw(1, limit),
		harness.Raw(1, `{"type":"result","is_error":true,"result":"No more for now."}`), harness.Hold("never")))
	phone.See("Usage limit reached", "It resets at")
	phone.Find(".notice.warning", resets.Format("3:04"))
	phone.Check("limit-notice")
	phone.Tap("Back")
	phone.See("Usage limit reached", "Dismiss")
	phone.Check("limit")
	phone.Tap("Go on at reset")
	phone.See("Nothing needs you", "Goes on at")
	expect.Equal(t, "awaited", m.Session(id).Limit.Awaited, true)
	browser.Enter(phone, "The task")
	phone.Tap("Do not wait")
	m.AwaitSession(id, "no more waiting", func(s protocol.Session) bool { return !s.Limit.Awaited })
}
