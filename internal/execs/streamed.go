package execs

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strings"

	"rcd/internal/base/pattern"
	"rcd/internal/frame"
	"rcd/internal/proctree"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
)

// maxArgv bounds a program's arguments together. Linux takes no single one that is longer.
const maxArgv = 127 << 10

func (e *Execs) startStreamed(call *server.Call, args protocol.StreamExecArgs) (func(server.Stream), error) {
	s, err := e.Find(args.Session)
	if err != nil {
		return nil, err
	}
	if err := checkWords(maxArgv, args.Argv...); err != nil {
		return nil, err
	}
	x, err := e.begin(call, s, commandLine(args.Argv), func(*session.Change, *exec) {})
	if err != nil {
		return nil, err
	}
	return func(stream server.Stream) { x.serve(stream, args.Argv) }, nil
}

// serve runs a program for a client, and ends it if the client goes.
func (x *exec) serve(stream server.Stream, argv []string) {
	client := frame.New(stream)
	stdin, ourStdin, inErr := os.Pipe()
	ourStdout, stdout, outErr := os.Pipe()
	ourStderr, stderr, errErr := os.Pipe()
	err := errors.Join(inErr, outErr, errErr, context.Cause(stream.Ctx))
	var process *proctree.Tethered
	if err == nil {
		process, err = x.spawn(argv, stdin, stdout, stderr)
	}
	closeAll(stdin, stdout, stderr)
	if err != nil {
		closeAll(ourStdin, ourStdout, ourStderr)
		result := notStarted(err)
		x.finish(result, func(*session.Change) {})
		sendExit(client, result)
		return
	}

	var out outlets
	// After a failure to write, the output is still read, so that the program is not blocked while it is ended.
	out.read(ourStdout, func(data []byte) { _ = client.Write(frame.Stdout, data) })
	out.read(ourStderr, func(data []byte) { _ = client.Write(frame.Stderr, data) })
	in := newInlet()
	go in.feed(ourStdin, func(n int) { _ = client.Write(frame.Credit, binary.BigEndian.AppendUint32(nil, uint32(n))) })
	hungUp := make(chan struct{})
	go func() {
		defer close(hungUp)
		defer in.close()
		x.cut(obey(client, process, in))
	}()

	result := x.await(process, out.drained())
	closeAll(ourStdin)
	// A client that is slow to take the rest of the output does not hold up a stop.
	x.finish(result, func(*session.Change) {})
	out.flush()
	sendExit(client, result)
	stream.Linger(hungUp)
}

// obey acts on a client's frames, and returns why it stopped. It never waits for the program to read.
func obey(client *frame.Conn, process *proctree.Tethered, in *inlet) error {
	for {
		kind, payload, err := client.Read()
		switch {
		case err != nil:
		case kind == frame.Stdin && len(payload) == 0:
			in.close()
		case kind == frame.Stdin:
			err = in.add(payload)
		case kind == frame.Signal && frame.Signals[string(payload)] != 0:
			process.Signal(frame.Signals[string(payload)])
		default:
			err = fmt.Errorf("%w: its type or signal is unknown", frame.ErrMalformed)
		}
		if err != nil {
			return err
		}
	}
}

// cut ends a command whose client has gone or broken the rules.
func (x *exec) cut(cause error) {
	if x.ctx.Err() != nil {
		return
	}
	x.owner.Counters.Inc(countCut)
	why := "its connection ended"
	if errors.Is(cause, frame.ErrMalformed) {
		why = "its client sent " + cause.Error()
	}
	x.cancel(errors.New("Stopped, since " + why))
}

func sendExit(client *frame.Conn, result outcome) {
	_ = client.WriteJSON(frame.Exit, result.ExecExit) // a client that does not get it says that the result is unknown
}

var plainWord = pattern.Lazy(`^[\w@%+=:,./-]+$`)

// commandLine writes arguments as they would be typed, so that the audit log shows where each ends.
func commandLine(argv []string) string {
	var words []string
	for _, word := range argv {
		if !plainWord().MatchString(word) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}
