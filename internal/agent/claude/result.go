package claude

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/protocol"
)

const loginRemedy = "run `claude auth login` on the machine, or put ANTHROPIC_API_KEY in rcd's keys.env"

type resultLine struct {
	Subtype        string
	IsError        bool   `json:"is_error"`
	TerminalReason string `json:"terminal_reason"`
	Result         string
	Errors         []string
	TotalCost      *float64 `json:"total_cost_usd"`
	Usage          *struct {
		Input      int64 `json:"input_tokens"`
		CacheRead  int64 `json:"cache_read_input_tokens"`
		CacheWrite int64 `json:"cache_creation_input_tokens"`
		Output     int64 `json:"output_tokens"`
	}
	ByModel map[string]struct {
		InputTokens, CacheReadInputTokens, CacheCreationInputTokens, OutputTokens int64
		CostUSD                                                                   float64
	} `json:"model_usage_since_last_result"`
}

func (a *adapter) result(_ envelope, line resultLine) agent.Step {
	end := agent.TurnEnd{Outcome: protocol.TurnDone, Usage: a.usage(line)}
	said := cmp.Or(line.Result, strings.Join(line.Errors, "; "), line.Subtype)
	switch {
	case strings.HasPrefix(line.TerminalReason, "aborted"), line.IsError && a.Turn.Interrupted:
		end.Outcome = protocol.TurnInterrupted
	case !line.IsError:
	case strings.HasPrefix(said, "No conversation found"):
		// The process exits next. Keeping the id would fail every later start too.
		a.Session = ""
		return report(agent.Notice{Level: protocol.LevelError, Text: "Claude Code no longer has this conversation. The next start begins a new one in the same folder."})
	default:
		end.Outcome, end.Message = protocol.TurnFailed, failure(a.Turn.APIError, said)
	}
	a.Turn = turn{}
	return report(agent.TextEnd{}, end)
}

// usage prefers the figures by model, which include sub-agents. Versions without
// them give the main agent's tokens and a running cost.
func (a *adapter) usage(line resultLine) *protocol.Usage {
	before := a.Spent
	a.Spent = line.TotalCost
	var usage protocol.Usage
	switch {
	case line.ByModel != nil:
		usage.CostUSD = new(0.0)
		for _, model := range line.ByModel {
			usage.InputTokens += model.InputTokens + model.CacheReadInputTokens + model.CacheCreationInputTokens
			usage.OutputTokens += model.OutputTokens
			*usage.CostUSD += model.CostUSD
		}
	case line.Usage != nil:
		usage.InputTokens, usage.OutputTokens = line.Usage.Input+line.Usage.CacheRead+line.Usage.CacheWrite, line.Usage.Output
		if before != nil && line.TotalCost != nil && *line.TotalCost >= *before {
			usage.CostUSD = new(*line.TotalCost - *before)
		}
	default:
		return nil
	}
	return &usage
}

func failure(kind, said string) string {
	switch kind {
	case "authentication_failed":
		return fmt.Sprintf("Claude Code is logged out, or its key was refused (%s). To log in, %s.", said, loginRemedy)
	case "rate_limit":
		return fmt.Sprintf("Claude Code is rate limited (%s). Send the prompt again later.", said)
	}
	return "Claude Code failed: " + said
}

func retrying(line systemLine) string {
	cause := fmt.Sprintf("The model's server answered with HTTP %d", line.ErrorStatus)
	switch line.ErrorStatus {
	case 0:
		cause = "The model's server cannot be reached"
	case http.StatusUnauthorized:
		cause = "The key or login was refused"
	case http.StatusTooManyRequests:
		cause = "Rate limited"
	}
	return fmt.Sprintf("%s. Retrying (attempt %d of %d).", cause, line.Attempt, line.MaxRetries)
}
