package tick

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // a container often has no zone files

	"github.com/robfig/cron/v3"
)

// MinPeriod is the shortest period of a job.
const MinPeriod = 100 * time.Millisecond

// Schedule is a series of instants that is the same on every host.
type Schedule interface {
	// Next is the first instant after the given one.
	Next(after time.Time) time.Time
}

// Latest is the last instant of s that is not after t.
func Latest(s Schedule, t time.Time) time.Time {
	if every, regular := s.(Every); regular {
		return every.start(t)
	}
	const longestGap = 9 * 366 * 24 * time.Hour // between two leap days
	window := time.Minute
	for window < longestGap && s.Next(t.Add(-window)).After(t) {
		window *= 2
	}
	latest := t.Add(-window)
	for next := s.Next(latest); !next.After(t); next = s.Next(next) {
		latest = next
	}
	return latest
}

// Every is the multiples of a period, counted from the Unix epoch.
type Every time.Duration

// Next implements Schedule.
func (e Every) Next(after time.Time) time.Time { return e.start(after).Add(time.Duration(e)) }

func (e Every) start(t time.Time) time.Time {
	nanos := t.UnixNano()
	return time.Unix(0, nanos-nanos%int64(e)).UTC()
}

// Parse reads a schedule in robfig/cron's standard syntax, and returns it with its zone. That is
// UTC unless the spec names one, since hosts that each used their own would each run the job.
func Parse(spec string) (_ Schedule, zone *time.Location, err error) {
	fields, zone := strings.Fields(spec), time.UTC
	if len(fields) > 0 && strings.Contains(fields[0], "=") {
		zone, err = parseZone(fields[0])
		if err != nil {
			return nil, nil, err
		}
		fields = fields[1:]
	}
	rest := strings.ToLower(strings.Join(fields, " "))
	if every, is := strings.CutPrefix(rest, "@every "); is {
		period, err := time.ParseDuration(every)
		if err == nil {
			err = CheckPeriod(period)
		}
		return Every(period), zone, err
	}
	parsed, err := cron.ParseStandard(rest)
	if err != nil {
		return nil, nil, fmt.Errorf("%w; write minute, hour, day, month and weekday, such as \"CRON_TZ=Europe/London 0 3 * * *\"", err)
	}
	wall := parsed.(*cron.SpecSchedule)
	wall.Location = time.UTC
	if wall.Next(time.Unix(0, 0)).IsZero() {
		return nil, nil, errors.New("it names no day that exists")
	}
	const allHours = 1<<24 - 1
	return calendar{wall, zone, wall.Hour&allHours == allHours}, zone, nil
}

// CheckPeriod refuses a period below MinPeriod.
func CheckPeriod(period time.Duration) error {
	if period < MinPeriod {
		return fmt.Errorf("the period %v is below %v", period, MinPeriod)
	}
	return nil
}

func parseZone(field string) (*time.Location, error) {
	key, name, _ := strings.Cut(field, "=")
	if !strings.EqualFold(key, "CRON_TZ") && !strings.EqualFold(key, "TZ") {
		return nil, fmt.Errorf("%q is not CRON_TZ", key)
	}
	if name == "" || name == "Local" {
		return nil, errors.New("CRON_TZ needs a zone that is the same on every host, such as Europe/London")
	}
	return time.LoadLocation(name)
}

// calendar is a cron line in a zone. robfig/cron alone would skip a time that the clocks jump
// over, and fire twice at one that they repeat, so it is asked only about wall times, as UTC.
type calendar struct {
	wall *cron.SpecSchedule
	zone *time.Location
	// hourly lines follow the clock as it is: through a repeated hour twice, and not through a skipped one.
	hourly bool
}

// Next goes through the stretches in which the zone has one offset. A skipped time fires
// at the jump, and a repeated one the first time.
func (c calendar) Next(after time.Time) time.Time {
	for from := after.Add(1).In(c.zone); ; {
		start, end := from.ZoneBounds()
		if !end.IsZero() && !end.After(from) { // as package time has it on the last day of some leap years
			end = from.Add(24 * time.Hour)
		}
		wall := wallAt(from, from)
		if reached := wallAt(start, start.Add(-1)); !c.hourly && !start.IsZero() && (from.Equal(start) || reached.After(wall)) {
			wall = reached
		}
		next := c.nextWall(wall).Add(from.Sub(wallAt(from, from)))
		if next.Before(from) {
			return from
		} else if end.IsZero() || next.Before(end) {
			return next.In(c.zone)
		}
		from = end
	}
}

// nextWall is the first match from wall on. robfig/cron looks five years ahead, and a leap day can be eight.
func (c calendar) nextWall(wall time.Time) time.Time {
	if next := c.wall.Next(wall.Add(-1)); !next.IsZero() {
		return next
	}
	return c.wall.Next(wall.AddDate(4, 0, 0))
}

// wallAt is what clocks with the offset of reference show at t, as a time in UTC.
func wallAt(t, reference time.Time) time.Time {
	_, offset := reference.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}
