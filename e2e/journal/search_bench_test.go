package journal

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"rcd/e2e/harness"
	"rcd/e2e/harness/aging"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/measure"
	"rcd/internal/journal"
	"rcd/internal/protocol"
)

// BenchmarkSearch times the first page of several kinds of search, and what the index costs.
func BenchmarkSearch(b *testing.B) {
	for _, items := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(items, "items"), func(b *testing.B) { benchmarkSearch(b, items) })
	}
}

// withProse returns a stopped machine whose journal has that many items, none of them indexed yet.
func withProse(b *testing.B, items int) (m *harness.Machine, vocabulary []string) {
	const itemsPerSession = 1000
	m = measure.Machine(b)
	m.Start()
	id := titledSession(m, "original", "hello").ID
	m.Run("stop", id)
	backUpJournal(m) // or the next start would copy the whole journal during the measurement
	m.Shutdown()
	aging.CopySession(m, id, items/itemsPerSession)
	return m, writeProse(m, items/itemsPerSession, itemsPerSession)
}

// BenchmarkTenfoldSearchIndexing starts a daemon that has to index the items.
func BenchmarkTenfoldSearchIndexing(b *testing.B) {
	measure.Tenfold(b, 5000, func(b *testing.B, items int) (*harness.Machine, func()) {
		m, _ := withProse(b, items)
		return m, func() {
			m.Start()
			awaitIndex(m)
		}
	})
}

// BenchmarkTenfoldSearchQueries asks twenty times for a rare word, a prefix, the commonest words, and a word that only
// the oldest item has.
func BenchmarkTenfoldSearchQueries(b *testing.B) {
	measure.Tenfold(b, 5000, func(b *testing.B, items int) (*harness.Machine, func()) {
		m, words := withProse(b, items)
		m.Start()
		awaitIndex(m)
		texts := []string{words[1000], words[0][:2], strings.Join(words[:3], " "), words[0] + " needle"}
		return m, func() {
			for _, text := range slices.Repeat(texts, 20) {
				if page := harness.Call(m, protocol.Search, protocol.SearchArgs{Text: text}); len(page.Hits) == 0 {
					b.Fatalf("%q is not found", text)
				}
			}
		}
	})
}

func benchmarkSearch(b *testing.B, items int) {
	m, vocabulary := withProse(b, items)
	b.ReportMetric(0, "ns/op")

	m.Start()
	reportIdleMemory(b, m, "idle-before-MiB")
	began, used := time.Now(), measure.CPUTime(m, m.PID())
	awaitIndex(m)
	b.ReportMetric(time.Since(began).Seconds(), "indexing-s")
	b.ReportMetric((measure.CPUTime(m, m.PID()) - used).Seconds(), "indexing-CPU-s")
	for unit, path := range map[string]string{"journal-MiB": m.Paths.Journal(), "index-MiB": m.Paths.SearchIndex()} {
		info, err := os.Stat(path)
		harness.Check(b, err)
		b.ReportMetric(float64(info.Size())/(1<<20), unit)
	}
	syscall.Sync()

	var dearest time.Duration
	for _, c := range []struct {
		unit, text string
		hits       int
	}{
		{"oldest-item-ms", "needle", 1},
		{"absent-ms", "nowhereatall", 0},
		{"rare-ms", vocabulary[5000], 20},
		{"commonest-ms", vocabulary[0], 20},
		{"two-letters-ms", vocabulary[0][:2], 20},
		{"three-common-ms", strings.Join(vocabulary[:3], " "), 20},
		{"common-and-oldest-ms", vocabulary[0] + " needle", 1},
		{"path-ms", "src/" + vocabulary[20] + ".go", 20},
		{"punctuation-ms", "=>", 0},
	} {
		reportMedian(b, c.unit, func() {}, func() {
			used := measure.CPUTime(m, m.PID())
			page := harness.Call(m, protocol.Search, protocol.SearchArgs{Text: c.text})
			dearest = max(dearest, measure.CPUTime(m, m.PID())-used)
			expect.Equal(b, "hits for "+c.text, len(page.Hits), c.hits)
		})
	}
	b.ReportMetric(dearest.Seconds()*1000, "max-CPU-ms")
	reportMedian(b, "command-ms", func() {}, func() { harness.Contains(b, m.Run("search", "needle"), aging.CopyID(1)) })
	reportIdleMemory(b, m, "idle-after-MiB")
}

func reportIdleMemory(b *testing.B, m *harness.Machine, unit string) {
	time.Sleep(measure.Settling)
	b.ReportMetric(measure.MemoryMiB(m, "Anonymous", m.PID()), unit)
}

// writeProse fills the copied sessions with items of 10 to 70 words, whose frequencies follow Zipf's law as those of a
// language do. One item in five also has a path and a hash. It returns the words, the commonest first.
func writeProse(m *harness.Machine, sessions, itemsEach int) (vocabulary []string) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 50_000 {
		word := make([]byte, 5+random.IntN(5))
		for i := range word {
			word[i] = byte('a' + random.IntN(26))
		}
		vocabulary = append(vocabulary, string(word))
	}
	rank := rand.NewZipf(random, 1.05, 2, uint64(len(vocabulary)-1))
	j, err := journal.Open(m.Paths.Journal(), "another boot")
	harness.Check(m.T, err)
	for s := 1; s <= sessions; s++ {
		batch := &journal.Batch{Session: aging.CopyID(s)}
		for i := range itemsEach {
			var words []string
			for range 10 + random.IntN(61) {
				words = append(words, vocabulary[rank.Uint64()])
			}
			if i%5 == 0 {
				words = append(words, fmt.Sprintf("src/%s.go %x", vocabulary[rank.Uint64()], random.Uint32()))
			}
			if s == 1 && i == 0 {
				words = append(words, vocabulary[0], "needle")
			}
			batch.Items = append(batch.Items, &protocol.Item{
				ID: fmt.Sprintf("%08x%08x", s, i), Session: batch.Session, Kind: protocol.KindText, At: time.Now(),
				Text: strings.Join(words, " "),
			})
		}
		harness.Check(m.T, j.Commit(batch))
	}
	harness.Check(m.T, j.Close())
	return vocabulary
}
