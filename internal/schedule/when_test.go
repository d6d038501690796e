package schedule

import (
	"fmt"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"pgregory.net/rapid"

	"rcd/internal/protocol"
)

type failer interface{ Fatal(...any) }

func must[T any](value T, err error) func(failer) T {
	return func(t failer) T {
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func rhythmOf(t failer, expression string) rhythm {
	r, _, err := parseCron(expression)
	return must(r, err)(t)
}

func TestTheNextRuns(t *testing.T) {
	const berlin = "Europe/Berlin"
	for _, c := range []struct{ name, zone, cron, after, want string }{
		{"a skipped time", berlin, "30 2 * * *", "2026-03-28T12:00:00Z", "03-29 03:00 +02, 03-30 02:30 +02"},
		{"two skipped times", berlin, "10,40 2 * * *", "2026-03-28T12:00:00Z", "03-29 03:00 +02, 03-30 02:10 +02"},
		{"a repeated time", berlin, "30 2 * * *", "2026-10-24T12:00:00Z", "10-25 02:30 +02, 10-26 02:30 +01"},
		{"from the repeated hour", berlin, "30 2 * * *", "2026-10-25T01:10:00Z", "10-26 02:30 +01"},
		{"every hour", berlin, "@hourly", "2026-10-24T23:30:00Z", "10-25 02:00 +02, 10-25 02:00 +01, 10-25 03:00 +01"},
		{"no midnight", "America/Santiago", "@daily", "2026-09-05T12:00:00Z", "09-06 01:00 -03, 09-07 00:00 -03"},
		{"7 is Sunday", "UTC", "0 9 * * 7", "2026-01-01T00:00:00Z", "01-04 09:00 +00"},
		{"either day", "UTC", "0 9 2 * mon", "2026-01-01T00:00:00Z", "01-02 09:00 +00, 01-05 09:00 +00"},
		{"as typed", "UTC", " 0\t9  * *  MON-Fri\r\n", "2026-01-02T12:00:00Z", "01-05 09:00 +00"},
		{"a leap day", "UTC", "0 0 29 2 *", "2096-03-01T00:00:00Z", "02-29 00:00 +00"},
	} {
		r, zone := rhythmOf(t, c.cron), must(time.LoadLocation(c.zone))(t)
		at := must(time.Parse(time.RFC3339, c.after))(t)
		var got []string
		for range strings.Split(c.want, ", ") {
			at = r.next(at, zone)
			got = append(got, at.Format("01-02 15:04 -07"))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %s", c.name, got, c.want)
		}
	}
}

func TestAnyTimeOfDayRunsOnceADayAllYearInAnyZone(t *testing.T) {
	zones := []string{"Europe/Berlin", "America/New_York", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu"}
	rapid.Check(t, func(t *rapid.T) {
		zone := must(time.LoadLocation(rapid.SampledFrom(zones).Draw(t, "zone")))(t)
		hour, minute := rapid.IntRange(0, 23).Draw(t, "hour"), rapid.IntRange(0, 59).Draw(t, "minute")
		year := rapid.IntRange(2024, 2044).Draw(t, "year")
		r := rhythmOf(t, fmt.Sprintf("%d %d * * *", minute, hour))
		at := time.Date(year, 1, 1, 0, 0, 0, 0, zone).Add(-time.Second)
		for day := 1; day <= 370; day++ {
			at = r.next(at, zone)
			wanted := time.Date(year, 1, day, hour, minute, 0, 0, time.UTC)
			if late := wallClock(at).Sub(wanted); late < 0 || late > time.Hour {
				t.Fatalf("the run for %v is at %v", wanted, at)
			}
			if wallClock(at.Add(-time.Second)).After(wanted) {
				t.Fatalf("the run for %v is late, at %v", wanted, at)
			}
		}
	})
}

func TestABadExpressionIsRefusedWithItsCause(t *testing.T) {
	for typed, want := range map[string]string{
		"* * * *":                 "5 fields",
		"0 0 0 * * *":             "5 fields",
		"61 * * * *":              "above maximum (59)",
		"0 9 * * funday":          "funday",
		"0 9 * * monday":          `"monday" is not a number`,
		"*/x 9 * * *":             `"x" is not a number`,
		"0 9 * * mon–fri":         "plain hyphen",
		"7:00 * * * *":            "colon",
		"*/0 * * * *":             "positive",
		"0 0 30 2 *":              "no date matches",
		", * * * *":               "",
		"0 0 L * *":               "a crontab does not",
		"@every 1s":               "names no times",
		"@reboot":                 "@reboot",
		"TZ=UTC 0 9 * * *":        "time zone",
		strings.Repeat("1,", 999): "too long",
	} {
		_, _, err := parseCron(typed)
		if err == nil {
			t.Errorf("%q was taken", typed)
		} else if said := protocol.WithRemedy(err); !strings.Contains(said, want) || !strings.Contains(said, "five") {
			t.Errorf("%q: %s, want %q and a remedy", typed, said, want)
		} else if strings.Contains(said, "option") || strings.Contains(said, "strconv") {
			t.Errorf("%q: %s speaks of the library", typed, said)
		}
	}
}

func TestATimeIsReadOnTheMachinesClock(t *testing.T) {
	now := time.Date(2026, 3, 28, 20, 0, 30, 0, must(time.LoadLocation("Europe/Berlin"))(t))
	for typed, want := range map[string]string{
		"23:30":                     "2026-03-28T22:30:00Z",
		"20:00":                     "2026-03-28T19:00:00Z",
		"9:00":                      "2026-03-29T07:00:00Z",
		"02:30":                     "2026-03-29T01:00:00Z",
		" 2026-10-25  02:30 ":       "2026-10-25T00:30:00Z",
		"2026-07-01t08:00:15":       "2026-07-01T06:00:15Z",
		"2026-07-01 08:00:00+09:00": "2026-06-30T23:00:00Z",
		"2026-07-01t08:00:00z":      "2026-07-01T08:00:00Z",
		"2026-03-28 19:58":          "has passed: it is 2026-03-28 20:00 CET",
		"2026-02-30 10:00":          "there is no date 2026-02-30",
		"2026-04-01":                "has no time of day",
		"9:30 pm":                   "2026-03-28T20:30:00Z",
		"2026-07-01 12am":           "2026-06-30T22:00:00Z",
		"19:30 pm":                  "is not a time",
		"tomorrow":                  "is not a time",
	} {
		at, err := parseTime(typed, now)
		got := at.Format(time.RFC3339)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", typed, got, want)
		}
	}
}
