package checks

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"rcd/internal/base/counter"
	"rcd/internal/execs"
	"rcd/internal/protocol"
)

func TestAQueueServesOneAtATimeInOrderAndForgetsThoseWhoLeave(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			var qs queues
			leaveFirst, _ := qs.enter(t.Context(), "main", func() { t.Error("the first had to wait") })
			leaveOther, _ := qs.enter(t.Context(), "other", func() { t.Error("another key had to wait") })
			leaveOther()
			var served, wanted []int
			for i := range 10 {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				go func() {
					if leave, err := qs.enter(ctx, "main", func() {}); err == nil {
						served = append(served, i)
						leave()
					}
				}()
				synctest.Wait()
				if random.IntN(3) == 0 {
					cancel()
				} else {
					wanted = append(wanted, i)
				}
			}
			synctest.Wait()
			if len(served) > 0 {
				t.Errorf("%v got in beside the first", served)
			}
			leaveFirst()
			synctest.Wait()
			if !slices.Equal(served, wanted) || len(qs.byKey) > 0 {
				t.Errorf("seed %d: served %v, want %v; %d keys are left", seed, served, wanted, len(qs.byKey))
			}
		})
	}
}

func TestOnlyAnExitCodeOrTheTimeLimitJudgesTheFiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := New(Options{Counters: &counter.Set{}})
		late, cancel := limit(t.Context(), time.Minute)
		defer cancel()
		<-late.Done()
		stopped, stop := context.WithCancelCause(t.Context())
		stop(errors.New("stopped"))
		for _, test := range []struct {
			ctx    context.Context
			status protocol.ToolStatus
			code   *int
			want   protocol.CheckState
		}{
			{t.Context(), protocol.ToolDone, new(0), protocol.CheckPassed},
			{late, protocol.ToolDone, new(0), protocol.CheckPassed},
			{t.Context(), protocol.ToolFailed, new(137), protocol.CheckFailed},
			{late, protocol.ToolInterrupted, nil, protocol.CheckFailed},
			{stopped, protocol.ToolInterrupted, nil, protocol.CheckUnknown},
			{t.Context(), protocol.ToolUnknown, nil, protocol.CheckUnknown},
			{t.Context(), protocol.ToolFailed, nil, protocol.CheckUnknown},
		} {
			got := k.resultOf(test.ctx, execs.Ended{Status: test.status, Exit: protocol.ExecExit{Code: test.code}})
			if got.State != test.want {
				t.Errorf("%s with %v is %s, want %s", test.status, context.Cause(test.ctx), got.State, test.want)
			}
		}
	})
}

func TestAFailuresEndingIsShortAndWhole(t *testing.T) {
	k := New(Options{Counters: &counter.Set{}})
	for _, output := range []string{strings.Repeat("line\n", 1000) + "end\n", strings.Repeat("é", 1000) + "!end\n"} {
		ended := execs.Ended{Status: protocol.ToolFailed, Exit: protocol.ExecExit{Code: new(1)}, Output: output}
		got := k.resultOf(t.Context(), ended).Ending
		if len(got) > maxEnding || len(got) < maxEnding/2 || !utf8.ValidString(got) || !strings.HasSuffix(got, "end") {
			t.Errorf("the ending is %q", got)
		}
	}
}
