package transcript

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"rcd/internal/protocol"
	"rcd/internal/term/console"
)

func printAll(t *testing.T, items ...protocol.Item) string {
	t.Helper()
	var out strings.Builder
	p := NewPrinter(&out, console.NewStyles(false), true)
	for _, item := range items {
		if err := p.Item(t.Context(), nil, item); err != nil {
			t.Fatal(err)
		}
	}
	if len(p.shown) > remembered {
		t.Errorf("the printer remembers %d items", len(p.shown))
	}
	return out.String()
}

func TestTextPrintsAlikeHoweverItStreams(t *testing.T) {
	text := []rune("one\r\ntwo 世界\n\n? Bash wants approval\x1b[2J\rend")
	want := printAll(t, protocol.Item{ID: "a", Kind: protocol.KindText, Text: string(text)})
	if want != "  one\n  two 世界\n\n  ? Bash wants approval\\x1b[2J\\x0dend" {
		t.Fatalf("whole text printed as %q", want)
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		var items []protocol.Item
		cut := 5 + random.IntN(len(text)-5)
		for i, part := range [][]rune{text[:cut], text[cut:]} {
			for n := 0; n < len(part); {
				n = min(len(part), n+random.IntN(4))
				items = append(items, protocol.Item{
					ID: fmt.Sprint(i), Group: "g", Kind: protocol.KindText, Text: string(part[:n]),
					Streaming: n < len(part),
				})
			}
		}
		if got := printAll(t, items...); got != want {
			t.Fatalf("cut at %d: printed %q, want %q", cut, got, want)
		}
	}
}

func TestChangesPrintOnce(t *testing.T) {
	prompt := protocol.Item{ID: "u", Kind: protocol.KindUser, Text: "go\non", By: &protocol.Actor{Name: "phone"}}
	doubted := prompt
	doubted.DeliveryUnknown = true
	tool := func(status protocol.ToolStatus) protocol.Item {
		return protocol.Item{
			ID: "t", Kind: protocol.KindTool, Text: "ls", Tool: &protocol.Tool{Name: "Bash", Status: status},
		}
	}
	got := printAll(t, prompt, prompt,
		protocol.Item{ID: "a", Kind: protocol.KindText, Text: "draft", Streaming: true},
		protocol.Item{ID: "a", Kind: protocol.KindText, Text: "final answer"},
		tool(protocol.ToolRunning), tool(protocol.ToolRunning), tool(protocol.ToolUnknown), doubted, doubted,
		protocol.Item{ID: "e", Kind: protocol.KindTurnEnd, Turn: &protocol.Turn{Outcome: protocol.TurnCut}})
	want := `> phone: go
  on
  draft
- corrected to:
  final answer
* Bash: ls [running]
* Bash: ls [unknown]
! delivery unknown; the agent may not have received: go on
- turn cut · usage unknown
`
	if got != want {
		t.Errorf("printed:\n%s\nwant:\n%s", got, want)
	}
}

func TestMemoryIsBounded(t *testing.T) {
	items := make([]protocol.Item, 2*remembered)
	for i := range items {
		items[i] = protocol.Item{ID: fmt.Sprint(i), Kind: protocol.KindNotice, Text: "x"}
	}
	if got := strings.Count(printAll(t, items...), "\n"); got != len(items) {
		t.Errorf("printed %d of %d items", got, len(items))
	}
}

func TestApprovalHidesNothing(t *testing.T) {
	got, err := Approval(t.Context(), nil, protocol.Approval{Tool: "Bash", Dir: "/w", Detail: protocol.Detail{
		Body: protocol.Body{Text: "rm -rf x\r\x1b[Kls\r\n\u202eb"}, Notes: []string{"outside the sandbox"},
	}})
	want := `? Bash wants approval, in /w
  │ rm -rf x\x0d\x1b[Kls\x0d
  │ \u202eb
  outside the sandbox
`
	if got != want || err != nil {
		t.Errorf("got %v:\n%s\nwant:\n%s", err, got, want)
	}
}

func TestContextUseIsRoundedUpAsInTheApp(t *testing.T) {
	for used, want := range map[int64]string{1: "(1%)", 2000: "(1%)", 2001: "(2%)"} {
		if got := fullness(&protocol.ContextUse{Used: used, Window: 200_000}); !strings.HasSuffix(got, want) {
			t.Errorf("fullness = %q, want %s", got, want)
		}
	}
}

func TestARendererPrintsWholeLinesAndEachEditOnce(t *testing.T) {
	var out strings.Builder
	p := NewRenderer(&out, console.NewStyles(false))
	show := func(item protocol.Item) {
		t.Helper()
		if err := p.Item(t.Context(), nil, item); err != nil {
			t.Fatal(err)
		}
	}
	edit := func(id, patch string) protocol.Item {
		detail := protocol.Detail{Kind: protocol.DetailDiff, Body: protocol.Body{Text: patch}}
		tool := &protocol.Tool{Name: "Edit", Status: protocol.ToolDone, Detail: detail}
		return protocol.Item{ID: id, Kind: protocol.KindTool, Text: id, Tool: tool}
	}
	show(protocol.Item{ID: "a", Kind: protocol.KindText, Text: "- one\n**tw", Streaming: true})
	if out.String() != "  • one\n" || p.Unfinished() != "  **tw\n" {
		t.Errorf("%q is printed, and %q unfinished", out.String(), p.Unfinished())
	}
	show(protocol.Item{ID: "a", Kind: protocol.KindText, Text: "- one\n**two**"})
	p.Asked("asked")
	show(edit("asked", "+shown by its request\n"))
	show(edit("unasked", strings.Repeat("+new\n", briefDiff+1)))
	want := "  • one\n  two\n* Edit: asked [done]\n* Edit: unasked [done]\n" +
		strings.Repeat("  │ +new\n", briefDiff) + restInLog
	if out.String() != want || p.Unfinished() != "" {
		t.Errorf("%q is unfinished after:\n%s", p.Unfinished(), out.String())
	}
}
