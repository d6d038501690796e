package git

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"time"
)

// A StatEntry is an entry of the index, with what git noted of its file.
type StatEntry struct {
	Entry
	Changed, Modified time.Time
	// Size is cut to 32 bits.
	Size uint32
}

// The layout of an entry, which gitformat-index(5) describes. Its path follows the flags.
const (
	changedAt, modifiedAt, modeAt, sizeAt, idAt = 0, 8, 24, 36, 40

	flagsAt      = idAt + sha1.Size
	extendedFlag = 0x4000
)

// EntriesOfSecond reads the file of a SHA-1 repository's index, and returns the entries whose files were last modified
// in one second. It is not ok for an index that is compressed, split or sparse. go-git's decoder would take a third of
// the time of a whole git status, since it builds every entry.
func EntriesOfSecond(file []byte, second int64) (entries []StatEntry, ok bool) {
	const headerSize = 12
	number := binary.BigEndian.Uint32
	if len(file) < headerSize || string(file[:4]) != "DIRC" || number(file[4:]) != 2 && number(file[4:]) != 3 {
		return nil, false
	}
	rest := file[headerSize:]
	for range number(file[8:]) {
		path, size := entryPath(rest)
		if size == 0 {
			return nil, false
		}
		if int64(number(rest[modifiedAt:])) == second {
			mode := strconv.FormatUint(uint64(number(rest[modeAt:])), 8)
			entries = append(entries, StatEntry{
				Entry{mode, hex.EncodeToString(rest[idAt:flagsAt]), string(path)},
				entryTime(rest[changedAt:]), entryTime(rest[modifiedAt:]), number(rest[sizeAt:]),
			})
		}
		rest = rest[size:]
	}
	return entries, onlyOptionalExtensions(rest)
}

// entryPath returns the path and the padded size of the entry that rest begins with, or zero if that is cut short.
func entryPath(rest []byte) (path []byte, size int) {
	start := flagsAt + 2
	if len(rest) < start+2 {
		return nil, 0
	}
	if binary.BigEndian.Uint16(rest[flagsAt:])&extendedFlag != 0 {
		start += 2
	}
	path, _, _ = bytes.Cut(rest[start:], []byte{0})
	size = (start + len(path) + 8) &^ 7
	if size > len(rest) {
		return nil, 0
	}
	return path, size
}

func entryTime(field []byte) time.Time {
	return time.Unix(int64(binary.BigEndian.Uint32(field)), int64(binary.BigEndian.Uint32(field[4:])))
}

// onlyOptionalExtensions reports whether the entries say all there is to say. The name of any extension that changes
// their meaning begins in lower case. The file ends with a checksum.
func onlyOptionalExtensions(rest []byte) bool {
	const headerSize = 8
	for len(rest) >= headerSize+sha1.Size {
		size := headerSize + int64(binary.BigEndian.Uint32(rest[4:]))
		if rest[0] < 'A' || rest[0] > 'Z' || size > int64(len(rest)) {
			return false
		}
		rest = rest[size:]
	}
	return len(rest) == sha1.Size
}
