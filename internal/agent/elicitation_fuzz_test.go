package agent

import (
	"encoding/json"
	"testing"

	"rcd/internal/protocol"
)

// FuzzElicitation takes any form. No two options may read alike, and the server must get the one that was chosen.
func FuzzElicitation(f *testing.F) {
	f.Add([]byte(`{"properties":{"a":{"type":"string","enum":["x","y"],"enumNames":["Y","Y"],"default":"x"},` +
		`"b":{"type":"array","items":{"anyOf":[{"const":1,"title":"No value"}]}},"c":{"type":"boolean"},` +
		`"d":{"type":"integer","minimum":1}},"required":["a"]}`))
	f.Add([]byte(`{"properties":{"a":{"type":"string","oneOf":[{"const":1,"title":"A (2)"},{"const":3,"title":"A"},` +
		`{"const":2,"title":"A"}]}}}`))
	f.Fuzz(func(t *testing.T, schema []byte) {
		request, err := Elicitation{Schema: schema}.Request("id")
		if err != nil {
			return
		}
		fields, _ := readForm(schema)
		for i, field := range fields {
			labels := map[string]bool{}
			for _, option := range request.Questions[i].Options {
				if labels[option.Label] || option.Label == "" {
					t.Fatalf("the options are %+v", request.Questions[i].Options)
				}
				labels[option.Label] = true
			}
			for _, c := range field.choices() {
				got, _ := field.value([]string{c.Title})
				if list, ok := got.([]any); ok && field.Type == "array" {
					got = list[0]
				}
				if JSON(got, "") != JSON(c.Const, "") {
					t.Fatalf("the choice %+v is sent as %v", c, got)
				}
			}
		}
		denied := Elicited(Answer{Input: request.Input, Verdict: protocol.Deny, Answers: make([][]string, len(fields))})
		if _, err := json.Marshal(request); err != nil || denied.Action == "accept" {
			t.Errorf("a denial gives %+v; storing the request gives %v", denied, err)
		}
	})
}
