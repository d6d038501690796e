package git

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
)

// Reachable lists the objects that the roots lead to, root by root, without those behind a root
// that starts with ^. It skips objects that are missing, and so never fetches for a partial clone.
func (g Command) Reachable(ctx context.Context, roots []string, options ...string) ([]string, error) {
	args := []string{"rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing"}
	args = slices.Concat(args, options, []string{"--stdin"})
	out, err := g.Input(strings.Join(roots, "\n")+"\n").Output(ctx, args...)
	return strings.Fields(out), err
}

// CopyObjects copies objects from one repository into another, which skips those that it has.
func CopyObjects(ctx context.Context, from, to Command, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	pack := []string{"pack-objects", "--quiet", "--stdout", "--window=0", "--compression=0"}
	packErr, err := Pipe(ctx, from.Input(strings.Join(ids, "\n")+"\n"), pack, to, []string{"unpack-objects", "-q"})
	return cmp.Or(err, packErr)
}

// Pipe runs two commands, with the output of the first as the input of the second.
func Pipe(ctx context.Context, from Command, fromArgs []string, to Command, toArgs []string) (fromErr, toErr error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return err, nil
	}
	from.writer, to.reader = writer, reader
	sent := make(chan error, 1)
	go func() {
		defer writer.Close()
		sent <- from.Run(ctx, fromArgs...)
	}()
	toErr = to.Run(ctx, toArgs...)
	_ = reader.Close() // which ends the first if the second failed
	return <-sent, toErr
}

// Recorder is the author of the commits that only rcd sees. With a fixed time, making one again stores nothing.
const Recorder = "rcd <rcd@localhost> 0 +0000"

// Record makes a commit for rcd's own use. It needs no identity or key of the user's.
func (g Command) Record(ctx context.Context, tree, message string, parents ...string) (string, error) {
	var object strings.Builder
	object.WriteString("tree " + tree + "\n")
	for _, parent := range parents {
		if parent != "" {
			object.WriteString("parent " + parent + "\n")
		}
	}
	fmt.Fprintf(&object, "author %s\ncommitter %[1]s\n\n%s\n", Recorder, message)
	return g.Input(object.String()).Line(ctx, "hash-object", "-t", "commit", "-w", "--stdin")
}

// TreeOf returns the id of the tree that a commit or tree names.
func (g Command) TreeOf(ctx context.Context, rev string) (string, error) {
	return g.Line(ctx, "rev-parse", "--verify", rev+"^{tree}")
}

// An Object is zero if git has none of that name.
type Object struct{ ID, Kind string }

// Identify returns the object that each name stands for, in the same order.
func (g Command) Identify(ctx context.Context, names []string) ([]Object, error) {
	out, err := g.Input(strings.Join(names, "\n")+"\n").
		Output(ctx, "cat-file", "--batch-check=%(objectname) %(objecttype)")
	if err != nil {
		return nil, err
	}
	var objects []Object
	for line := range strings.Lines(out) {
		id, kind, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if kind == "missing" || !IsObjectID(id) {
			id, kind = "", ""
		}
		objects = append(objects, Object{id, kind})
	}
	if len(objects) != len(names) {
		return nil, Unreadable(out)
	}
	return objects, nil
}

// IsObjectID reports whether s is a whole SHA-1 or SHA-256 id.
func IsObjectID(s string) bool {
	return (len(s) == 40 || len(s) == 64) && strings.Trim(s, "0123456789abcdef") == ""
}
