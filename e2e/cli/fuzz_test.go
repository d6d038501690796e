package cli

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/internal/protocol"
)

// An argumentMaker turns a fuzzer's bytes into arguments of the right shape, which get past the decoder.
type argumentMaker struct {
	choices []byte
	session protocol.Session
	words   []string
}

func (a *argumentMaker) choose(among int) (choice int) {
	if len(a.choices) > 0 {
		choice, a.choices = int(a.choices[0])%among, a.choices[1:]
	}
	return choice
}

func (a *argumentMaker) fill(name string, v reflect.Value) {
	numbers := []int64{0, 1, 2, -1, 1 << 20, math.MaxInt64, math.MinInt64}
	switch {
	case name == "Session" && v.Kind() == reflect.String && a.choose(8) < 7:
		v.SetString(a.session.ID)
	case name == "Approval" && len(a.session.Approvals) > 0 && a.choose(2) == 0:
		v.SetString(a.session.Approvals[0].ID)
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		v.SetBytes([][]byte{nil, []byte("null"), []byte("[]"), []byte(`{"command":7}`)}[a.choose(4)])
	case v.Kind() == reflect.String:
		v.SetString(a.words[max(0, a.choose(len(a.words)*3/2)-len(a.words)/2)]) // often empty
	case v.Kind() == reflect.Bool:
		v.SetBool(a.choose(2) == 1)
	case v.CanInt():
		v.SetInt(numbers[a.choose(len(numbers))])
	case v.CanUint():
		v.SetUint(uint64(numbers[a.choose(len(numbers))]))
	case v.Kind() == reflect.Pointer && a.choose(2) == 1:
		v.Set(reflect.New(v.Type().Elem()))
		a.fill(name, v.Elem())
	case v.Kind() == reflect.Slice:
		for i := range a.choose(3) {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
			a.fill("", v.Index(i))
		}
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				a.fill(field.Name, value)
			}
		}
	}
}

// fuzzedSession returns the only session, and starts one if a command has removed it.
func fuzzedSession(m *harness.Machine) protocol.Session {
	sessions := harness.Call(m, protocol.ListSessions, protocol.ListArgs{}).Sessions
	if len(sessions) == 0 {
		// An earlier command may have given the workspace a setup that fails.
		harness.Call(m, protocol.SetSetup, protocol.SetSetupArgs{Dir: m.Repo})
		id := m.NewSession(harness.Fake, harness.Script(harness.Bash("true")))
		m.WriteFile(m.AwaitApproval(id).Dir+"/README.md", "changed\n")
		return m.Session(id)
	}
	for _, extra := range sessions[1:] {
		m.Try("rm", extra.ID)
	}
	return sessions[0]
}

// Whatever its arguments, a command gets its result or a worded refusal, and reaches no file outside its session.
func FuzzCommands(f *testing.F) {
	m := harness.New(f)
	const secret = "not for any client"
	outside := m.Dir + "/outside"
	m.WriteFile(outside, secret)
	m.Start("--agent", harness.Fake)
	words := []string{
		"", " ", "README.md", "main", "all", "allow", "deny", harness.Fake, m.Repo, outside,
		"../../../../outside", ".", ".git",
		"-x", "--output=" + outside, "*", ":(top)", "a\x00b", "two\nlines", "\x1b[2J", "é日本",
		strings.Repeat("long", 2000),
	}
	ops := slices.DeleteFunc(slices.Clone(protocol.Signatures), func(op protocol.Signature) bool {
		return slices.Contains([]string{
			protocol.Shutdown.Name, protocol.Restart.Name, protocol.AddWorkspace.Name, protocol.RemoveWorkspace.Name,
		}, op.Name) ||
			op.Args.NumField() == 0
	})
	random := harness.Random(f)
	for i := range harness.Rounds(2, 40) * len(ops) {
		choices := make([]byte, 24)
		for j := range choices {
			choices[j] = byte(random.Uint32())
		}
		f.Add(uint8(i%len(ops)), choices)
	}

	f.Fuzz(func(t *testing.T, which uint8, choices []byte) {
		m.T = t
		t.Cleanup(func() { m.T = f })
		op := ops[int(which)%len(ops)]
		args := reflect.New(op.Args).Elem()
		(&argumentMaker{choices, fuzzedSession(m), words}).fill("", args)
		c := m.Dial()
		command, err := c.Command(op.Name, args.Interface())
		harness.Check(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
		defer cancel()
		var result json.RawMessage
		err = c.Do(ctx, command, &result)
		refusal, refused := errors.AsType[*protocol.Error](err)
		if err != nil && (!refused || refusal.Code == protocol.CodeFailed && refusal.Remedy == "") {
			t.Errorf("%s %.300s met an error that nothing foresaw: %.300v", op.Name, command.Args, err)
		}
		if strings.Contains(string(result), secret) || m.ReadFile(outside) != secret {
			t.Errorf("%s %.300s reached a file outside its session", op.Name, command.Args)
		}
	})
}
