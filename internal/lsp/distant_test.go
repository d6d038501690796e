package lsp

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"rcd/e2e/harness/fakelsp"
)

// chain returns files of which each imports the one before, beginning with m0.x. The last has a problem.
func chain(n int) map[string]string {
	files := map[string]string{"m0.x": ""}
	for i := 1; i < n; i++ {
		files[fmt.Sprint("m", i, ".x")] = fmt.Sprint("import m", i-1)
	}
	files[fmt.Sprint("m", n-1, ".x")] += "\nBAD"
	return files
}

// answerIn makes the rig's servers take that long over each file.
func (r *rig) answerIn(each time.Duration) {
	r.server = func(int) *fakelsp.Server {
		return on("textDocument/diagnostic", func(*jsonrpc2.Conn) error {
			time.Sleep(each)
			return nil
		})
	}
}

func TestAPartialResultSaysSoAndTheBackgroundFinishesIt(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.answerIn(25 * time.Millisecond)
		p := r.project(chain(300))
		result, _ := p.edit("m0.x", "changed")
		expect(t, "in a hurry", text(result), "The x server's result is incomplete: "+
			"there was no time to check 238 more file(s) that the changes may affect.")
		expect(t, "its count is unknown", result.Count().Unknown, true)
		expect(t, "those counted", r.Counters.Snapshot()[countUnasked], 238)
		result = r.CheckFully(t.Context(), p.Session, nil)[0]
		expect(t, "in the background", text(result), "m299.x:2:1: error: BAD [fake 7] (was there before)")
	})
}

func TestTheBackgroundGivesUpInTimeAndSaysSo(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.answerIn(time.Second)
		p := r.project(chain(300))
		p.write("m0.x", "changed")
		began := time.Now()
		result := r.CheckFully(t.Context(), p.Session, []string{"m0.x"})[0]
		expect(t, "it ended within one more check", time.Since(began) < distantLimit+time.Minute, true)
		expect(t, "incomplete", strings.Contains(result.Doubt(), "no time to check"), true)
	})
}

// Whatever the imports, the server's speed and the edits, a result with no doubt covers all that they reach.
func TestAResultWithNoDoubtCoversEveryDependent(t *testing.T) {
	whole, partial := 0, 0
	for seed := range uint64(6) {
		inBubble(t, func(t *testing.T, r *rig) {
			const n = 150
			random := rand.New(rand.NewPCG(seed, 0))
			name := func(i int) string { return fmt.Sprint("m", i, ".x") }
			files, parent := map[string]string{name(0): ""}, make([]int, n)
			for i := 1; i < n; i++ {
				parent[i] = i - 1 - random.IntN(min(i, 2))
				files[name(i)] = fmt.Sprint("import m", parent[i], "\n")
			}
			owed := make(chan set, 1)
			owed <- set{}
			p := r.project(files)
			each := time.Duration(random.IntN(80)) * time.Millisecond
			r.server = func(int) *fakelsp.Server { return asked(p, each, owed) }
			for step := range 8 {
				edited := random.IntN(n) >> random.IntN(4)
				reached, waiting := map[int]bool{edited: true}, <-owed
				for i := edited + 1; i < n; i++ {
					if reached[parent[i]] {
						reached[i], waiting[name(i)] = true, true
					}
				}
				owed <- waiting
				result, _ := p.edit(name(edited), files[name(edited)]+strings.Repeat(" ", step+1))
				waiting = <-owed
				expect(t, fmt.Sprint("seed ", seed, ", step ", step, ": files left"), result.Unasked, len(waiting))
				expect(t, "a doubt", result.Doubt() != "", len(waiting) > 0)
				if len(waiting) == 0 {
					whole++
				} else {
					partial++
				}
				owed <- waiting
			}
		})
	}
	expect(t, "there were both kinds of result", whole > 0 && partial > 0, true)
}

// asked is a slow server that takes each file which it is asked about out of the set in owed.
func asked(p *project, each time.Duration, owed chan set) *fakelsp.Server {
	return &fakelsp.Server{Before: func(_ *jsonrpc2.Conn, method string, raw json.RawMessage) error {
		var params struct{ TextDocument struct{ URI string } }
		if method == "textDocument/diagnostic" && json.Unmarshal(raw, &params) == nil {
			time.Sleep(each)
			waiting := <-owed
			delete(waiting, strings.TrimPrefix(params.TextDocument.URI, toURI(p.Dir)+"/"))
			owed <- waiting
		}
		return nil
	}}
}
