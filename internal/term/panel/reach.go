package panel

import (
	"cmp"
	"fmt"
	"strings"

	"rcd/internal/protocol"
)

// works reports whether a round trip through the address in pairing links has worked. A daemon of an earlier version
// lists no addresses, and knows only of its own connection.
func works(bridge protocol.Bridge) bool {
	return bridge.State == protocol.BridgeConnected &&
		(len(bridge.Addresses) == 0 || bridge.Addresses[0].State == protocol.AddressWorking)
}

// notWorking stands where a code that works is to be scanned.
const notWorking = "This code is not known to work yet."

// addressProblem says why the address in pairing links is not known to work, if the bridge itself is not the reason.
func addressProblem(bridge protocol.Bridge) (protocol.Problem, bool) {
	if works(bridge) || bridge.State != protocol.BridgeConnected {
		return protocol.Problem{}, false
	}
	address := bridge.Addresses[0]
	if address.Error == nil {
		message := "Trying a round trip through " + cmp.Or(address.URL, address.Kind) + "…"
		return protocol.Problem{Level: protocol.LevelInfo, Message: message}, true
	}
	message := address.Error.Error()
	if len(address.Lines) > 0 {
		message += "; its last lines: " + strings.Join(address.Lines, " | ")
	}
	return protocol.Problem{Level: protocol.LevelError, Message: message, Remedy: address.Error.Remedy}, true
}

// keptProblems keep an earlier address from being forgotten.
func keptProblems(bridge protocol.Bridge) (problems []protocol.Problem) {
	for _, address := range bridge.Addresses {
		if !address.Kept {
			continue
		}
		state := "still open"
		if address.Error != nil {
			state = "down: " + address.Error.Error()
		}
		problems = append(problems, protocol.Problem{
			Level:   protocol.LevelInfo,
			Message: fmt.Sprintf("The earlier address %s is %s.", cmp.Or(address.URL, address.Kind), state),
			Remedy:  "Once your devices have moved, run: rcd reach close",
		})
	}
	return problems
}
