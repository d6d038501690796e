package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"rcd/internal/protocol"
)

// ElicitationTool is the Tool of a Request that an Elicitation made, by which an adapter knows its Answer.
const ElicitationTool = "MCP elicitation"

// noValue is the label of the option that leaves out a field which is not required.
const noValue = "No value"

// An Elicitation is an MCP server's request that the user fill in a form, or open a web page.
type Elicitation struct {
	Server  string `json:"server,omitempty"`
	Message string `json:"message"`
	// Schema is the form's requestedSchema. With neither that nor a URL, the user only agrees or declines.
	Schema json.RawMessage `json:"schema,omitempty"`
	URL    string          `json:"url,omitempty"`
	// OrAgent is set if the protocol does not say whether a server asks or the agent itself.
	OrAgent bool `json:"or_agent,omitempty"`
}

// An ElicitationResult is the reply to an Elicitation, as MCP has it.
type ElicitationResult struct {
	// Action is accept, decline if a person said no, or cancel if nobody did.
	Action  string         `json:"action"`
	Content map[string]any `json:"content,omitzero"`
}

// Request puts an elicitation to a person, with a question for each field. It fails for a form that MCP does not allow,
// such as one with nested objects; the adapter should then cancel it and report Refused.
func (e Elicitation) Request(id string) (Request, error) {
	fields, err := readForm(e.Schema)
	if err != nil {
		return Request{}, err
	}
	if page, err := url.Parse(e.URL); e.URL != "" && (err != nil || page.Scheme != "https" && page.Scheme != "http") {
		return Request{}, errors.New("its link is not to a web page")
	}
	var questions []protocol.Question
	for _, f := range fields {
		questions = append(questions, f.question())
	}
	if questions == nil {
		questions = []protocol.Question{{Options: []protocol.Option{{Label: "Accept"}}, Takes: protocol.TakesOption}}
	}
	// MCP wants the user to know which server asks, since the answers go to it and not to the model.
	asker := strings.TrimSpace("The MCP server " + OneLine(e.Server))
	if e.OrAgent {
		asker = "The agent, or one of its MCP servers,"
	}
	questions[0].Text = strings.TrimSpace(asker + " asks: " + e.Message + "\n\n" + questions[0].Text)
	questions[0].URL = e.URL
	return Request{
		ID: id, Tool: ElicitationTool, Summary: e.Message, Input: json.RawMessage(JSON(e, "")),
		Kind: protocol.AskQuestion, Questions: questions, Verdicts: []protocol.Verdict{protocol.Reply, protocol.Deny},
	}, nil
}

// Elicited turns the Answer to an Elicitation's Request into the reply for its server.
func Elicited(answer Answer) ElicitationResult {
	if answer.Verdict == protocol.Deny && answer.ByPerson {
		return ElicitationResult{Action: "decline"}
	}
	var asked Elicitation
	unreadable := json.Unmarshal(answer.Input, &asked)
	fields, err := readForm(asked.Schema)
	if answer.Verdict != protocol.Reply || cmp.Or(unreadable, err) != nil || len(answer.Answers) < len(fields) {
		return ElicitationResult{Action: "cancel"}
	}
	if asked.URL != "" {
		return ElicitationResult{Action: "accept"}
	}
	content := map[string]any{}
	for i, f := range fields {
		if value, given := f.value(answer.Answers[i]); given {
			content[f.name] = value
		}
	}
	return ElicitationResult{Action: "accept", Content: content}
}

// A field is one property of a form's schema.
type field struct {
	Type, Title, Description, Format string
	Default                          any
	enumeration
	Items                                    enumeration
	Minimum, Maximum                         *float64
	MinLength, MaxLength, MinItems, MaxItems *float64

	name     string
	required bool
}

// An enumeration lists the allowed values, in any of the ways that MCP's versions have had.
type enumeration struct {
	Enum      []any
	EnumNames []string
	OneOf     []choice
	AnyOf     []choice
}

type choice struct {
	Const              any
	Title, Description string
}

var fieldTypes = []string{"string", "number", "integer", "boolean", "array"}

// readForm returns a schema's fields in the order that the server wrote them.
func readForm(schema json.RawMessage) (fields []field, _ error) {
	var form struct {
		Properties json.RawMessage
		Required   []string
	}
	if len(schema) > 0 && json.Unmarshal(schema, &form) != nil {
		return nil, errors.New("its form is no JSON schema")
	}
	properties := json.NewDecoder(bytes.NewReader(form.Properties))
	if opening, _ := properties.Token(); opening != json.Delim('{') {
		return nil, nil
	}
	for properties.More() {
		key, _ := properties.Token() // the whole has been parsed already
		f := field{name: fmt.Sprint(key)}
		f.required = slices.Contains(form.Required, f.name)
		err := properties.Decode(&f)
		if err != nil || !slices.Contains(fieldTypes, f.Type) || f.Type == "array" && f.choices() == nil {
			return nil, fmt.Errorf("its field %q is of a kind that MCP's forms do not have", f.name)
		}
		fields = append(fields, f)
	}
	return fields, nil
}

// choices returns the values that the field allows, each with a title that no other has.
func (f field) choices() []choice {
	from := f.enumeration
	switch f.Type {
	case "boolean":
		return []choice{{Const: true, Title: "Yes"}, {Const: false, Title: "No"}}
	case "array":
		from = f.Items
	}
	choices := slices.Concat(from.OneOf, from.AnyOf)
	for i, value := range from.Enum {
		c := choice{Const: value}
		if i < len(from.EnumNames) {
			c.Title = from.EnumNames[i]
		}
		choices = append(choices, c)
	}
	taken := map[string]bool{"": true, noValue: true}
	for i, c := range choices {
		title := strings.TrimSpace(cmp.Or(c.Title, fmt.Sprint(c.Const)))
		if taken[title] {
			title = strings.TrimSpace(title + " (" + JSON(c.Const, "") + ")")
		}
		for taken[title] {
			title += fmt.Sprintf(" #%d", i+1)
		}
		choices[i].Title, taken[title] = title, true
	}
	return choices
}

func (f field) question() protocol.Question {
	q := protocol.Question{Header: cmp.Or(f.Title, f.name), Multiple: f.Type == "array"}
	q.Text = strings.TrimSuffix(q.Header+": "+f.Description, ": ")
	if f.Format != "" {
		q.Text += " (" + f.Format + ")"
	}
	q.Min, q.Max = cmp.Or(f.Minimum, f.MinLength, f.MinItems), cmp.Or(f.Maximum, f.MaxLength, f.MaxItems)
	for _, c := range f.choices() {
		if f.Default != nil && JSON(c.Const, "") == JSON(f.Default, "") {
			c.Description = strings.TrimSpace(c.Description + " (the default)")
		}
		q.Options = append(q.Options, protocol.Option{Label: c.Title, Description: c.Description})
	}
	switch {
	case q.Options != nil:
		q.Takes = protocol.TakesOption
	case f.Type != "string":
		q.Takes = protocol.AnswerKind(f.Type)
	}
	if q.Options == nil && f.Default != nil {
		q.Text += " (the default is " + JSON(f.Default, "") + ")"
	}
	if !f.required || q.Multiple && (q.Min == nil || *q.Min == 0) {
		q.Options = append(q.Options, protocol.Option{Label: noValue})
	}
	return q
}

// value gives an answer the field's type. CheckAnswer has passed it.
func (f field) value(answer []string) (value any, given bool) {
	chosen := []any{}
	for _, c := range f.choices() {
		if slices.Contains(answer, c.Title) {
			chosen = append(chosen, c.Const)
		}
	}
	switch {
	case len(answer) == 0, !f.required && slices.Equal(answer, []string{noValue}):
		return nil, false
	case f.Type == "array":
		return chosen, true
	case len(chosen) > 0:
		return chosen[0], true
	case f.Type == "string":
		return answer[0], true
	}
	return readNumber(answer[0])
}
