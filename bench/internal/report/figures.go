package report

import (
	"fmt"
	"math"
	"time"

	"github.com/dustin/go-humanize"
)

// None stands for a figure that was not measured.
const None = "–"

// Count formats a number, rounded, with commas.
func Count[T int | int64 | float64](n T) string {
	return humanize.Comma(int64(math.Round(float64(n))))
}

// Number formats a number with three significant digits, or all of them from 100 up.
func Number(v float64) string {
	if v >= 99.95 || v <= 0 {
		return Count(v)
	}
	// From 9.995 up, rounding adds a digit in front.
	return fmt.Sprintf("%.*f", 2-int(math.Floor(math.Log10(v/0.9995))), v)
}

// Ratio formats a ratio, where 0 means that one side was not measured.
func Ratio(r float64) string {
	if r == 0 {
		return None
	}
	return Number(r) + "×"
}

// Target formats a ratio to reach, where 0 means that there is none.
func Target(ratio float64) string { return when(ratio > 0, fmt.Sprintf("%g×", ratio)) }

// Verdict says whether a ratio reaches a floor, and an aim if there is one.
func Verdict(ratio, floor, aim float64) string {
	switch {
	case ratio == 0 || floor == 0:
		return None
	case ratio < floor:
		return "**missed**"
	case aim > 0 && ratio >= aim:
		return "aim reached"
	default:
		return "reached"
	}
}

// Duration formats a time in the unit that suits it.
func Duration(d time.Duration) string {
	switch {
	case d >= time.Second:
		return Number(d.Seconds()) + " s"
	case d >= time.Millisecond:
		return Number(d.Seconds()*1e3) + " ms"
	default:
		return Number(d.Seconds()*1e6) + " µs"
	}
}

// Bytes formats a size in powers of 1,000.
func Bytes(n int64) string { return humanize.SIWithDigits(float64(n), 1, "B") }
