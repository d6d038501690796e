package attach

import (
	"bufio"
	"errors"
	"io"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

// A line is what was entered, or the reason why it cannot be used.
type line struct {
	text string
	err  error
	// tab asks for completions of text, which is the unfinished line up to the cursor.
	tab bool
	// escape is the Esc key, and answer is what a card's keys gave.
	escape bool
	answer *answer
}

func tooLong() line {
	return line{err: protocol.Errorf(protocol.CodeTooLarge, "not sent: a line is over %d MiB", protocol.MaxPrompt>>20).
		Fix("put long text in a file and name the file instead")}
}

// readLines reads a pipe or file, and closes its channel at the end.
func readLines(in io.Reader) <-chan line {
	lines := make(chan line)
	go func() {
		defer close(lines)
		scanner := bufio.NewScanner(plain.Reader(in))
		scanner.Buffer(nil, protocol.MaxPrompt+len("\r\n"))
		for scanner.Scan() {
			lines <- line{text: scanner.Text()}
		}
		if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
			lines <- tooLong()
		} else if err != nil {
			lines <- line{err: err}
		}
	}()
	return lines
}
