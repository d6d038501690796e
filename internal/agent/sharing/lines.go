package sharing

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// pieceSize is how much of a line is read at once.
const pieceSize = 64 << 10

// ErrTooLong means that a message is past its limit.
var ErrTooLong = errors.New("too long")

// EachLine hands over each whole line, which is valid only during the call, until the input ends or a line is over
// limit. A bufio.Scanner would double its way to twice the limit, and keep its buffer for the rest of the run.
func EachLine(input io.Reader, limit int, take func(line []byte)) error {
	var pieces [][]byte
	for reader := bufio.NewReaderSize(input, pieceSize); ; {
		piece, err := reader.ReadSlice('\n')
		switch {
		case len(pieces)*pieceSize+len(piece) > limit:
			return fmt.Errorf("a message of over %d MiB is %w", limit>>20, ErrTooLong)
		case errors.Is(err, bufio.ErrBufferFull):
			pieces = append(pieces, bytes.Clone(piece))
			continue
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case pieces != nil:
			piece, pieces = bytes.Join(append(pieces, piece), nil), nil
		}
		take(piece[:len(piece)-1])
	}
}
