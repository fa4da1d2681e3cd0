package load

import "time"

// Settle returns how long a trial gives its waiters to start waiting, outside the clock.
func (s Shape) Settle() time.Duration {
	return 20*time.Millisecond + time.Duration(s.Crowd())*time.Millisecond/2
}

// Repeat runs trial on one new path after another until the round's time is
// up. Each trial returns the time of the step that it measures. The first one
// is never timed, and the last always is. Trials.java does the same for Curator.
func Repeat(r Round, trial func(path string) (time.Duration, error)) (Tally, error) {
	t := Tally{Waits: make([][]time.Duration, 1)}
	for start := time.Now(); t.Elapsed == 0 || time.Since(start) < r.Lead+r.Length; t.Cycles++ {
		timed := t.Cycles > 0 && time.Since(start) >= r.Lead
		took, err := trial(r.Path(t.Cycles))
		if err != nil {
			return Tally{}, err
		}
		if timed {
			t.Waits[0] = append(t.Waits[0], took)
			t.Elapsed += took
		}
	}
	return t, nil
}
