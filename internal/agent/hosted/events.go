package hosted

import (
	"encoding/json"
	"fmt"
	"reflect"

	"rcd/internal/agent"
)

// events lists what a host can report. A host outlives upgrades of the daemon, so the names of these types and of
// their fields are a stored format.
var events = typesByName(
	agent.Ready{}, agent.Model{}, agent.TurnBegan{}, agent.Text{}, agent.TextEnd{}, agent.ToolCall{},
	agent.ToolResult{}, agent.Request{}, agent.Withdrawn{}, agent.Notice{}, agent.Refused{}, agent.Failed{},
	agent.TurnEnd{}, agent.ModelRefused{}, agent.Dated{}, agent.Pending{}, agent.Offer{}, agent.Mode{},
	agent.Switched{}, agent.Lacks{}, agent.Tasks{}, agent.Delegated{}, agent.Title{}, agent.Context{},
	agent.SideUsage{}, agent.Limited{}, agent.NearLimit{}, agent.Prompted{}, agent.Obstacle{}, agent.PromptTaken{},
	agent.PromptReturned{}, agent.Settled{}, agent.Conversing{}, agent.Presence{}, agent.Unshared{}, agent.Exited{},
	agent.Rested{}, agent.NotForked{}, agent.AsideAnswer{}, agent.Held{}, agent.NotesTold{},
)

func typesByName(all ...agent.Event) map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for _, event := range all {
		types[reflect.TypeOf(event).Name()] = reflect.TypeOf(event)
	}
	return types
}

type named[Body any] struct {
	Type string `json:"type"`
	Body Body   `json:"body"`
}

// Encode returns the line that reports events together, without its end.
func Encode(reported ...agent.Event) ([]byte, error) {
	line := make([]named[agent.Event], len(reported))
	for i, event := range reported {
		line[i] = named[agent.Event]{reflect.TypeOf(event).Name(), event}
	}
	return json.Marshal(line)
}

func decode(line []byte) (reported []agent.Event, _ error) {
	var list []named[json.RawMessage]
	if err := json.Unmarshal(line, &list); err != nil {
		return nil, err
	}
	for _, entry := range list {
		kind, known := events[entry.Type]
		if !known {
			return nil, fmt.Errorf("there is no event %.60q", entry.Type)
		}
		event := reflect.New(kind)
		if err := json.Unmarshal(entry.Body, event.Interface()); err != nil {
			return nil, err
		}
		reported = append(reported, restored(event.Elem().Interface().(agent.Event)))
	}
	return reported, nil
}

// restored undoes what JSON does to raw JSON that is absent.
func restored(event agent.Event) agent.Event {
	if request, ok := event.(agent.Request); ok {
		request.Input, request.Memo = unlessNull(request.Input), unlessNull(request.Memo)
		return request
	}
	return event
}

func unlessNull(raw json.RawMessage) json.RawMessage {
	if string(raw) == "null" {
		return nil
	}
	return raw
}
