package week

import (
	"fmt"
	"net/http"
	"path/filepath"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
)

// subscription is Claude Code's file for a login, with a dummy token.
func subscription(token string) string {
	return fmt.Sprintf(`{"claudeAiOauth": {"accessToken": %q, "expiresAt": 4102444800000, `+
		`"scopes": ["user:inference"], "subscriptionType": "pro"}}`, token)
}

// claudeWithLogin is Claude Code, with a stand-in for its login, which cannot succeed without its maker's server.
const claudeWithLogin = `#!/bin/bash
[ "$1 $2" = "auth login" ] || exec %q "$@"
echo "Visit https://id.example.test/authorize?state=1"
read -rp "Paste code here if prompted > " code
[ "$code" = code-from-the-site ] && echo '%s' >~/.claude/.credentials.json
`

// A login is the machine's, so both sessions meet its end, and one new login serves both.
func TestSoakDay7TheLoginHasExpired(t *testing.T) {
	d := newDay(t)
	d.useGoModule(d.Repo)
	delete(d.Env, "ANTHROPIC_API_KEY")
	d.WriteFile(d.Home+"/.claude/.credentials.json", subscription("dummy-old"))
	// A sandbox shows what is on PATH.
	claude := harness.NeedClaude(t)
	d.Env["PATH"] += ":" + filepath.Dir(claude)
	d.WriteProgram(harness.Claude, fmt.Sprintf(claudeWithLogin, claude, subscription("dummy-new")))
	d.Model.Answer("Find the bug", harness.Say("The loop skips an item."))
	d.Model.Answer("Now fix it", harness.Write("cart.go", cart(0)), harness.Say("The first item now counts."))
	d.Model.Answer("Suggest a name", harness.Say("Call it Till."))
	phone := d.begin()
	fix := d.start(task{prompt: "Find the bug"})
	phone.See("The loop skips an item.", "Done ·")
	expect.Equal(t, "the morning's token", d.Model.Last().Key, "dummy-old")

	d.Model.Refuse(http.StatusUnauthorized)
	d.send("Now fix it")
	phone.See("logged out")
	d.look("expired")
	phone.Tap("Back")
	d.start(task{prompt: "Suggest a name"})
	phone.See("logged out")
	phone.Tap("Back")
	d.look("inbox")
	d.Model.Refuse(0)

	browser.Enter(phone, "Find the bug")
	phone.Tap("Log in")
	phone.See("id.example.test", "Paste code here")
	d.look("login")
	phone.Type("Code", "code-from-the-site")
	phone.Tap("Send")
	phone.See("The first item now counts.")
	d.look("retried")
	expect.Equal(t, "the token after the login", d.Model.Last().Key, "dummy-new")
	d.expectTestsPass(fix.Dir)

	phone.Tap("Back")
	phone.See("has been logged in since")
	phone.SeeNo("The agent is logged out")
	d.look("other")
	phone.Tap("Retry")
	browser.Enter(phone, "Suggest a name")
	phone.See("Call it Till.")
	expect.Equal(t, "the other session's token", d.Model.Last().Key, "dummy-new")
}
