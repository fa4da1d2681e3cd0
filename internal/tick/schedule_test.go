package tick

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// These change at 1:00, 2:00 and midnight, in either hemisphere, by half an hour, for Ramadan, and never.
var zones = []string{
	"Europe/London", "America/New_York", "America/Santiago", "America/Havana", "Australia/Lord_Howe",
	"Africa/Casablanca", "Asia/Kathmandu", "UTC",
}

func parse(t testing.TB, spec string) (Schedule, *time.Location) {
	t.Helper()
	s, zone, err := Parse(spec)
	require.NoError(t, err, spec)
	return s, zone
}

func instant(text string) time.Time {
	at, _ := time.Parse("2006-01-02 15:04", text) // a slip shows in the comparison
	return at
}

func TestInstantsAroundAChangeOfTheClocks(t *testing.T) {
	for spec, instants := range map[string][]string{
		"CRON_TZ=Europe/London 0 0 * * *":       {"2027-03-27 00:00", "2027-03-28 00:00", "2027-03-28 23:00", "2027-03-29 23:00"},
		"CRON_TZ=Europe/London 30 1 * * *":      {"2027-03-27 01:30", "2027-03-28 01:00", "2027-03-29 00:30"},
		"TZ=Europe/London 30 1 * * *":           {"2027-10-30 00:30", "2027-10-31 00:30", "2027-11-01 01:30"},
		"CRON_TZ=Europe/London 30 * * * *":      {"2027-10-30 23:30", "2027-10-31 00:30", "2027-10-31 01:30", "2027-10-31 02:30"},
		"CRON_TZ=Europe/London 15 * * * *":      {"2027-03-28 00:15", "2027-03-28 01:15", "2027-03-28 02:15"},
		"CRON_TZ=America/New_York 0 0 1 1 *":    {"2040-01-01 05:00", "2041-01-01 05:00", "2042-01-01 05:00"},
		"CRON_TZ=Antarctica/Troll 0 2 * * *":    {"2027-03-27 02:00", "2027-03-28 01:00", "2027-03-29 00:00"},
		"0 0 29 2 *":                            {"2092-02-29 00:00", "2096-02-29 00:00", "2104-02-29 00:00"},
		"@every 7h":                             {"1970-01-01 07:00", "1970-01-01 14:00"},
		" cron_tz=Asia/Tokyo\t0  9 * * MON\r\n": {"2027-01-04 00:00", "2027-01-11 00:00"},
		"@Daily":                                {"2027-01-04 00:00", "2027-01-05 00:00"},
	} {
		s, _ := parse(t, spec)
		for i, text := range instants[1:] {
			last, next := instant(instants[i]), instant(text)
			require.Equal(t, next, s.Next(last).UTC(), spec)
			require.Equal(t, next, s.Next(next.Add(-1)).UTC(), spec)
			require.Equal(t, last, Latest(s, next.Add(-1)).UTC(), spec)
			require.Equal(t, next, Latest(s, next).UTC(), spec)
		}
	}
}

func TestBadSpecsNameTheFault(t *testing.T) {
	for spec, fault := range map[string]string{
		"": "empty", "CRON_TZ=UTC": "empty", "0 0 * *": "5 fields", "0 0 0 * * *": "5 fields", "61 * * * *": "maximum", "0 0 30 2 *": "no day",
		"CRON_TZ=Mars/Olympus @daily": "Mars/Olympus", "CRON_TZ=Local @daily": "every host", "ZONE=UTC @daily": "CRON_TZ",
		"TZ=UTC TZ=UTC": "fields", "@every 0s": "below", "@every often": "duration", "@fortnightly": "descriptor",
	} {
		_, _, err := Parse(spec)
		require.ErrorContains(t, err, fault, spec)
	}
}

func FuzzParsedSchedulesMoveOn(f *testing.F) {
	for _, spec := range []string{"* * * * *", "CRON_TZ=America/Santiago 0 0 * * 0", "@every 1h", "TZ=", "0 0 , * *", ", * * * *", "0 , * * *"} {
		f.Add(spec)
	}
	f.Fuzz(func(t *testing.T, spec string) {
		if s, _, err := Parse(spec); err == nil {
			next := s.Next(noon)
			require.True(t, next.After(noon))
			require.True(t, Latest(s, next).Equal(next))
		}
	})
}
