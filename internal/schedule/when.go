package schedule

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"

	"rcd/internal/base/pattern"
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

const (
	maxExpression = 200
	// everyHour has a bit for each hour of the day.
	everyHour = 1<<24 - 1
	// longestGap is more than the eight years that can lie between two 29ths of February.
	longestGap = 9
	// justPast is how far back a time may lie and still mean now, since a command takes a moment to type and to arrive.
	justPast = time.Minute
	// lastYear is the last that JSON can hold. In some zone, a time of that year is already past it.
	lastYear = 9999

	cronRemedy = `give five fields: minute, hour, day of the month, month and day of the week, ` +
		`such as "30 2 * * mon-fri"; or @hourly, @daily, @weekly or @monthly`
)

// crontab reads what cron itself does: with both a day of the month and a day of the week, either one is enough.
var crontab = cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor |
	cron.DowOrDom).WithMaxSearchYears(longestGap)

// A rhythm is a parsed cron expression.
type rhythm struct{ spec *cron.SpecSchedule }

// parseCron returns an expression's rhythm, and the expression as it is stored.
func parseCron(typed string) (_ rhythm, clean string, _ error) {
	clean = strings.ToLower(strings.Join(strings.Fields(typed), " "))
	refuse := func(why any) (rhythm, string, error) {
		const format = "%q is not a cron expression: %v"
		return rhythm{}, "", protocol.Errorf(protocol.CodeInvalid, format, plain.Short(typed, maxExpression), why).
			Fix("%s", cronRemedy)
	}
	switch {
	case len(clean) > maxExpression:
		return refuse("it is too long")
	case strings.Contains(clean, "="):
		return refuse("it cannot name a time zone, since the machine's is used")
	case strings.ContainsAny(clean, "‐‑‒–—−"):
		return refuse("it has a typographic dash, where a range takes a plain hyphen (-)")
	case strings.Contains(clean, ":"):
		return refuse(`it has a time with a colon, where the minute and the hour are two fields: 7:00 is "0 7"`)
	}
	parsed, err := crontab.Parse(clean)
	if err != nil && strings.Contains(err.Error(), "option") { // the library names a setting of its own
		return refuse("it has an L, W, H or #, which a crontab does not")
	}
	if number, ok := errors.AsType[*strconv.NumError](err); ok {
		return refuse(fmt.Sprintf("%q is not a number that its field takes, nor a name of three letters in the "+
			"field for months or days of the week, such as jan or mon", number.Num))
	}
	if err != nil {
		return refuse(err)
	}
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return refuse("it names no times of the day")
	}
	r := rhythm{spec}
	if r.next(time.Now(), time.UTC).IsZero() {
		return refuse("no date matches it")
	}
	return r, clean, nil
}

// next returns the first run after an instant, or zero if there is none.
//
// Times of the day are counted on the wall clock, so each happens once when the clock is changed: one that is skipped
// runs at the change, and one that is repeated runs the first time. A rhythm for every hour just goes on.
func (r rhythm) next(after time.Time, zone *time.Location) time.Time {
	spec := *r.spec
	if spec.Hour&everyHour == everyHour {
		spec.Location = zone
		return spec.Next(after.In(zone))
	}
	spec.Location = time.UTC
	for wall := spec.Next(wallClock(after.In(zone))); !wall.IsZero(); wall = spec.Next(wall) {
		if at := firstReached(wall, zone); at.After(after) {
			return at
		}
	}
	return time.Time{}
}

// wallClock returns what the clock shows at t, as a time in UTC, whose days all have 24 hours.
func wallClock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// firstReached returns the first instant at which a zone's clock shows wall, or jumps past it.
func firstReached(wall time.Time, zone *time.Location) time.Time {
	// No zone is a day from UTC, so this is too early. Each round moves to the next change of the clock.
	at := wall.Add(-24 * time.Hour).In(zone)
	for wallClock(at).Before(wall) {
		_, change := at.ZoneBounds()
		reached := at.Add(wall.Sub(wallClock(at)))
		if !change.After(at) || reached.Before(change) {
			return reached
		}
		at = change
	}
	return at
}

var leadingDate = pattern.Lazy(`^\d{4}-\d\d-\d\d`)

// parseTime reads the time of a single run. now is in the machine's zone.
func parseTime(typed string, now time.Time) (time.Time, error) {
	text := strings.ToUpper(strings.Join(strings.Fields(typed), "T"))
	at, ok := readTime(text, now)
	date := leadingDate().FindString(text)
	_, dateErr := time.Parse(time.DateOnly, date)
	switch {
	case date != "" && dateErr != nil:
		return at, protocol.Errorf(protocol.CodeInvalid, "there is no date %s", date).
			Fix("give the year, the month and a day that the month has")
	case date != "" && date == text:
		return at, protocol.Errorf(protocol.CodeInvalid, "%s has no time of day", date).
			Fix(`give both, in quotes: "%s 07:00"`, date)
	case !ok:
		return at, protocol.Errorf(protocol.CodeInvalid, "%q is not a time", plain.Short(typed, maxExpression)).
			Fix(`give one such as 23:30, "%s" or %s`, now.Format("2006-01-02 15:04"), now.Format(time.RFC3339))
	case at.Year() >= lastYear:
		return at, protocol.Errorf(protocol.CodeInvalid, "the year %d is too far ahead", at.Year()).
			Fix("give an earlier time")
	case now.Sub(at) > justPast:
		const layout = "2006-01-02 15:04 MST"
		return at, protocol.Errorf(protocol.CodeInvalid, "%s has passed: it is %s on the machine",
			at.In(now.Location()).Format(layout), now.Format(layout)).Fix("give a later time")
	}
	return at.UTC(), nil
}

func readTime(text string, now time.Time) (_ time.Time, ok bool) {
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return at, true
	}
	for _, clock := range []string{"15:04", "15:04:05", "3:04PM", "3:04TPM", "3PM", "3TPM"} {
		if wall, err := time.Parse(time.DateOnly+"T"+clock, text); err == nil {
			return firstReached(wall, now.Location()), true
		}
		if t, err := time.Parse(clock, text); err == nil {
			wall := time.Date(now.Year(), now.Month(), now.Day(), t.Hour(), t.Minute(), t.Second(), 0, time.UTC)
			if now.Sub(firstReached(wall, now.Location())) > justPast {
				wall = wall.AddDate(0, 0, 1)
			}
			return firstReached(wall, now.Location()), true
		}
	}
	return time.Time{}, false
}

// machineZone returns the time zone as it is now. Go reads it only once, and a laptop travels.
func machineZone() *time.Location {
	if _, chosen := os.LookupEnv("TZ"); chosen {
		return time.Local
	}
	data, _ := os.ReadFile("/etc/localtime") // without it, Go's own choice stands
	zone, err := time.LoadLocationFromTZData("machine", data)
	if err != nil {
		return time.Local
	}
	return zone
}
