package transcript

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"rcd/internal/base/plain"
	"rcd/internal/client"
	"rcd/internal/protocol"
)

const unknown = "unknown"

// A Bill is what a session has used. Whatever its agent did not report is absent.
type Bill struct {
	Turns   []BilledTurn         `json:"turns"`
	Total   *protocol.Usage      `json:"total,omitempty"`
	Side    *protocol.SideUsage  `json:"side,omitempty"`
	Context *protocol.ContextUse `json:"context,omitempty"`
	Limit   *protocol.Limit      `json:"limit,omitempty"`
}

// A BilledTurn is one line of a Bill.
type BilledTurn struct {
	At time.Time `json:"at"`
	protocol.Turn
}

// ReadBill gathers a session's figures.
func ReadBill(ctx context.Context, c *client.Client, id string) (Bill, error) {
	s, err := client.Call(ctx, c, protocol.GetSession, protocol.SessionArgs{Session: id})
	if err != nil {
		return Bill{}, err
	}
	bill := Bill{Turns: []BilledTurn{}, Total: s.Usage, Side: s.Side, Context: s.Context, Limit: s.Limit}
	err = newestFirst(ctx, c, s.ID, func(item protocol.Item) {
		if item.Turn != nil {
			bill.Turns = append(bill.Turns, BilledTurn{item.At, *item.Turn})
		}
	})
	slices.Reverse(bill.Turns)
	return bill, err
}

// Rows is the Bill as a table.
func (b Bill) Rows() [][]string {
	rows := [][]string{{"TURN", "ENDED", "TOKENS IN", "TOKENS OUT", "COST", "CONTEXT"}}
	for i, turn := range b.Turns {
		turnCells := []string{strconv.Itoa(i + 1), clock(turn.At)}
		rows = append(rows, slices.Concat(turnCells, figures(turn.Usage), []string{fullness(turn.Context)}))
	}
	rows = append(rows, slices.Concat([]string{"all turns", "-"}, figures(b.Total), []string{fullness(b.Context)}))
	if b.Side != nil {
		label := fmt.Sprintf("side calls (%d)", b.Side.Calls)
		rows = append(rows, slices.Concat([]string{label, "-"}, figures(b.Side.Usage), []string{"-"}))
	}
	return rows
}

// figures is the tokens in, the tokens out and the cost.
func figures(usage *protocol.Usage) []string {
	if usage == nil {
		return []string{unknown, unknown, unknown}
	}
	var bound string
	if usage.Partial {
		bound = "at least "
	}
	cost := unknown
	if dollars := usage.CostUSD; dollars != nil {
		digits := 4
		if *dollars > 0 && *dollars < 1e-4 { // a tiny cost must not look like zero
			digits = 6
		}
		cost = fmt.Sprintf("%s$%.*f", bound, digits, *dollars)
	}
	return []string{fmt.Sprint(bound, usage.InputTokens), fmt.Sprint(bound, usage.OutputTokens), cost}
}

// Cost words what a session has used: in dollars, or in tokens if its agent gives no price.
func Cost(usage *protocol.Usage) string {
	used := figures(usage)
	if usage == nil || usage.CostUSD != nil {
		return used[2]
	}
	return fmt.Sprintf("%s tokens in, %s out", used[0], used[1])
}

func fullness(use *protocol.ContextUse) string {
	switch {
	case use == nil:
		return unknown
	case use.Window <= 0:
		return fmt.Sprintf("%d tokens", use.Used)
	}
	percent := math.Ceil(100 * float64(use.Used) / float64(use.Window)) // as the app rounds it
	return fmt.Sprintf("%d of %d (%.0f%%)", use.Used, use.Window, percent)
}

func turnEnd(turn *protocol.Turn, text string) string {
	line := "- turn " + plain.Line(string(turn.Outcome))
	if turn.Outcome != protocol.TurnDone && text != "" && !strings.EqualFold(text, string(turn.Outcome)) {
		line += ": " + plain.Line(text)
	}
	if used := figures(turn.Usage); turn.Usage == nil {
		line += " · usage unknown"
	} else {
		line += fmt.Sprintf(" · %s tokens in, %s out · cost %s", used[0], used[1], used[2])
	}
	if turn.Context != nil {
		line += " · context " + fullness(turn.Context)
	}
	return line + "\n"
}

// Limit words a usage limit.
func Limit(limit protocol.Limit) string {
	switch {
	case limit.Resets.IsZero():
		return "at a usage limit; when it resets is unknown"
	case limit.Awaited:
		return "at a usage limit; the queue goes on at " + clock(limit.Resets)
	}
	return "at a usage limit until " + clock(limit.Resets)
}

func clock(at time.Time) string { return at.Local().Format("Jan 2 15:04") }
