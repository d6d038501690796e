// Package diff shows a session's changes as inert text.
package diff

import (
	"context"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"rcd/internal/base/plain"
	"rcd/internal/client"
	"rcd/internal/protocol"
	"rcd/internal/term/console"
)

// Read returns a session's review, and all of it as text to scroll through: the files, what they leave unsaid, and
// their diffs. The review's State names what the text shows.
func Read(
	ctx context.Context, c *client.Client, session string, styles console.Styles,
) (protocol.Review, string, error) {
	review, err := client.Call(ctx, c, protocol.GetReview, protocol.ReviewArgs{Session: session})
	if err != nil || len(review.Files) == 0 {
		return review, "nothing has changed\n" + Notes(review), err
	}
	var patches strings.Builder
	var cut string
	for patch, err := range Patches(ctx, c, session, review, true) {
		if err != nil {
			return review, "", err
		}
		if patches.Len()+len(patch) > protocol.MaxFileText {
			cut = "not shown: the diffs of the last files, which are too large together; rcd diff prints them\n"
			break
		}
		patches.WriteString(patch)
	}
	return review, Summary(review) + cut + numbered(patches.String(), styles) + cut, nil
}

// Summary lists a review's files, and then its Notes.
func Summary(review protocol.Review) string {
	var out strings.Builder
	for _, row := range FileRows(review.Files) {
		fmt.Fprintf(&out, "  %-8s  %-11s  %-11s  %s\n", row[0], row[1], row[2], row[3])
	}
	return out.String() + Notes(review)
}

// Notes says what a review's files and their diffs do not.
func Notes(review protocol.Review) string {
	var out strings.Builder
	for _, omitted := range review.Omitted {
		fmt.Fprintf(&out, "not shown: %s, %s\n", Path(omitted.Path), plain.Line(omitted.Reason))
	}
	if review.More > 0 {
		fmt.Fprintf(&out, "not listed: %d more files\n", review.More)
	}
	for _, path := range review.Withdrawn {
		fmt.Fprintf(&out, "taken back, but still in a commit until the next: %s\n", Path(path))
	}
	for _, path := range review.Unresolved {
		fmt.Fprintf(&out, "still in conflict: %s\n", Path(path))
	}
	if review.Merging {
		out.WriteString("a merge is under way in the worktree; rcd commit concludes it\n")
	}
	return out.String()
}

// Path quotes a path whose white space or controls would not survive a table.
func Path(path string) string {
	if plain.Line(path) != path {
		return strconv.Quote(path)
	}
	return path
}

// FileRows returns the status, the counts, the state and the name of each file.
func FileRows(files []protocol.ChangedFile) (rows [][]string) {
	for _, f := range files {
		name, counts := Path(f.Path), fmt.Sprintf("+%d -%d", f.Added, f.Deleted)
		if f.OldPath != "" {
			name = Path(f.OldPath) + " → " + name
		}
		if f.Binary {
			counts = "binary"
		}
		if f.Mode != f.OldMode && f.Mode != "" && f.OldMode != "" {
			name += plain.Text(" (mode " + f.OldMode + " → " + f.Mode + ")")
		}
		state := "-"
		if f.Uncommitted {
			state = "uncommitted"
		} else if f.Committed {
			state = "committed"
		}
		rows = append(rows, []string{plain.Line(string(f.Status)), counts, state, name})
	}
	return rows
}

// Patches yields a review's diff as git prints it: in one piece if whole is set and it is not too large, and otherwise
// file by file. A sentence stands in for a file that is too large by itself.
func Patches(
	ctx context.Context, c *client.Client, session string, review protocol.Review, whole bool,
) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		args := protocol.PatchArgs{Session: session, From: review.From, To: review.To}
		if whole {
			if patch, err := client.Call(ctx, c, protocol.GetPatch, args); err != nil || !patch.TooLarge {
				yield(patch.Text, err)
				return
			}
		}
		for _, f := range review.Files {
			args.Path, args.OldPath = f.Path, f.OldPath
			patch, err := client.Call(ctx, c, protocol.GetPatch, args)
			if patch.TooLarge {
				patch.Text = fmt.Sprintf(
					"The diff of %s (+%d -%d) is too large to show; use git in the session's directory.\n",
					Path(f.Path), f.Added, f.Deleted)
			}
			if !yield(patch.Text, err) || err != nil {
				return
			}
		}
	}
}
