package schedule

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	"rcd/internal/protocol"
)

// fuzzedClock picks a moment of the decade after 2026, in a zone whose clock changes oddly or not at all.
func fuzzedClock(t *testing.T, minutes uint32) time.Time {
	zones := []string{"UTC", "America/New_York", "Australia/Lord_Howe", "America/Havana", "Pacific/Kiritimati"}
	zone, err := time.LoadLocation(zones[int(minutes)%len(zones)])
	if err != nil {
		t.Fatal(err)
	}
	return time.Date(2026, 1, 1, 0, int(minutes%(10*365*24*60)), 0, 0, time.UTC).In(zone)
}

func wantRemedy(t *testing.T, typed string, err error) {
	if refusal, ok := errors.AsType[*protocol.Error](err); !ok || refusal.Remedy == "" {
		t.Errorf("%q is refused with no remedy: %v", typed, err)
	}
}

// FuzzCron wants of an expression that it can be stored, and that its runs go forward in whole minutes.
func FuzzCron(f *testing.F) {
	for i, typed := range []string{"30 2 * * Mon-Fri", "*/15 * * * *", "@daily", "0 0 29 feb *", "5-1 0 1,15 * 7"} {
		f.Add(typed, uint32(95_000+i))
	}
	f.Fuzz(func(t *testing.T, typed string, minutes uint32) {
		r, clean, err := parseCron(typed)
		if err != nil {
			wantRemedy(t, typed, err)
			return
		}
		stored, _, err := parseCron(clean)
		if err != nil {
			t.Fatalf("%q is stored as %q, which is refused: %v", typed, clean, err)
		}
		last := fuzzedClock(t, minutes)
		zone := last.Location()
		for range 4 {
			next := r.next(last, zone)
			if !next.After(last) || next.Second() != 0 || !next.Equal(stored.next(last, zone)) {
				t.Fatalf("%q runs at %v after %v", typed, next, last)
			}
			if sooner := r.next(next.Add(-time.Second), zone); !sooner.Equal(next) {
				t.Fatalf("%q runs at %v, but a second before that it is due at %v", typed, next, sooner)
			}
			last = next
		}
	})
}

// FuzzTime wants of a time that it has not passed, and that it can be stored and shown.
func FuzzTime(f *testing.F) {
	for i, typed := range []string{
		"23:30", "2:30 am", "2040-01-31 23:30", "2040-03-11T02:30:00-05:00", "9999-12-31T23:59:59-05:00",
	} {
		f.Add(typed, uint32(95_000+i))
	}
	f.Fuzz(func(t *testing.T, typed string, minutes uint32) {
		now := fuzzedClock(t, minutes)
		at, err := parseTime(typed, now)
		if err != nil {
			wantRemedy(t, typed, err)
			return
		}
		if _, err := json.Marshal([]time.Time{at, at.In(now.Location())}); err != nil {
			t.Errorf("%q cannot be stored: %v", typed, err)
		}
		hasDate := len(typed) >= len(time.DateOnly+"T1PM")
		if now.Sub(at) > justPast || !hasDate && at.Sub(now) > 25*time.Hour {
			t.Errorf("%q at %v is %v", typed, now, at)
		}
	})
}
