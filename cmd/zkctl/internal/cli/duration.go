package cli

import (
	"errors"
	"math"
	"strings"
	"time"
)

var errDuration = errors.New("want seconds, or a duration such as 500ms, 90s, 1h30m or 1d")

// duration is a flag that takes flock's plain seconds, Go's durations, and days.
type duration time.Duration

func (d duration) Duration() time.Duration { return time.Duration(d) }

func (d duration) String() string {
	if d == 0 {
		return "0" // which help leaves out
	}
	return d.Duration().String()
}

func (duration) Type() string { return "duration" }

func (d *duration) Set(text string) error {
	text = strings.ToLower(strings.TrimSpace(text))
	if strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	scale := time.Duration(1)
	if days, found := strings.CutSuffix(text, "d"); found && strings.Trim(days, "0123456789.") == "" {
		text, scale = days+"h", 24
	}
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed < 0 || parsed > math.MaxInt64/scale {
		return errDuration
	}
	*d = duration(parsed * scale)
	return nil
}
