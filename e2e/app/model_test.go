package app

import (
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
)

func TestAgentsMistypedModelIsMendedFromThePhoneAndForgotten(t *testing.T) {
	harness.OnlyInSoak(t)
	t.Parallel()
	m := harness.New(t)
	m.Use(harness.Qwen)
	m.Start()
	phone := browser.Pair(m)
	start := func(model string) {
		phone.Type("Prompt", harness.Script(harness.Say("Heard you.")))
		phone.Type("Model", model)
		phone.Tap("Start")
	}
	expectOffered := func(model string) {
		t.Helper()
		phone.Tap("Back")
		phone.Tap("New session")
		phone.See("More choices", model)
		phone.TapText("More choices")
		expect.Equal(t, "the model that the form offers", phone.Value("Model"), model)
	}
	phone.Tap("New session")
	phone.Choose("Agent", harness.Qwen)
	phone.Tap("More choices")
	start("mistyped")
	phone.See("refused the model mistyped", "Paused")
	phone.Check("mistyped-model")
	phone.TapText("Mode and model")
	phone.TapText("m2")
	phone.See("set the model to m2")
	phone.Tap("Close")
	phone.Tap("Send now")
	phone.See("Heard you.", "Ask · m2")
	expect.Equal(t, "the model", m.Model.Last().Model, "m2")
	expectOffered("")

	start("m2")
	phone.See("Heard you.")
	expectOffered("m2")
}
