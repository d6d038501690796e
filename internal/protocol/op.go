package protocol

import "reflect"

// Access says who may use an op and whether its receipt is stored.
type Access uint8

const (
	// Read changes nothing. Even a process that an agent started may use it.
	Read Access = iota
	// Write needs a person: a terminal or a paired device. Its receipt is stored
	// with its effect, so a repeat runs nothing.
	Write
	// Direct needs a person too, but stores no receipt, because a repeat is
	// harmless or the result is a secret.
	Direct
	// Local is Direct, for a terminal on this machine only.
	Local
)

// An Op ties a command's name to its argument and result types.
type Op[Args, Result any] struct {
	Name   string
	Access Access
}

// None is the arguments or result of an op that has none.
type None struct{}

// A Signature describes one op to the TypeScript generator.
type Signature struct {
	Name         string
	Args, Result reflect.Type
}

// Signatures lists every op.
var Signatures []Signature

func define[Args, Result any](name string, access Access) Op[Args, Result] {
	Signatures = append(Signatures, Signature{name, reflect.TypeFor[Args](), reflect.TypeFor[Result]()})
	return Op[Args, Result]{name, access}
}
