package tick

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const day = 24 * time.Hour

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// job is the stored claim, and the ticks that have run.
type job struct {
	last Claim
	ran  []time.Time
}

// call stores what c decides, as package once does, and reports whether c ran.
func (j *job) call(c Call) (ran bool) {
	verdict, claim := c.Decide(j.last)
	if verdict == Due {
		claim.State, claim.Started, j.ran = Succeeded, c.Created, append(j.ran, claim.Tick)
	}
	if verdict == Due || verdict == Record {
		j.last, _ = Decode(claim.Encode())
	}
	return verdict == Due
}

func outside(period time.Duration, at time.Time) Call {
	return Call{Period: period, Host: at, Created: at}
}

// fire lets three hosts call for one instant, each by its own clock and a little off, and counts their runs.
func (j *job) fire(random *rand.Rand, model Call, instant time.Time, early time.Duration) (runs int) {
	var calls []Call
	for _, skew := range []time.Duration{0, 20 * time.Second, -4 * time.Minute} {
		c := model
		c.Host = instant.Add(time.Duration(random.Int64N(int64(2*time.Second))) - early)
		c.Created = c.Host.Add(-skew)
		calls = append(calls, c)
	}
	slices.SortFunc(calls, func(a, b Call) int { return a.Created.Compare(b.Created) })
	for _, c := range calls {
		if j.call(c) {
			runs++
		}
	}
	return runs
}

// requireEachFiringRunsOnce plays a schedule for some years, as the job's own and as an outside scheduler's.
func requireEachFiringRunsOnce(t *testing.T, spec string, period time.Duration, years int) (instants []time.Time) {
	random := rand.New(rand.NewPCG(1, 2))
	s, _ := parse(t, spec)
	start := time.Date(2027, 12, 20, 0, 0, 0, 0, time.UTC)
	var own, fired job
	for at := s.Next(start); at.Before(start.AddDate(years, 0, 20)); at = s.Next(at) {
		instants = append(instants, at.UTC())
		if runs := own.fire(random, Call{Schedule: s}, at, 0); runs != 1 {
			t.Fatalf("%s ran %d times at %v", spec, runs, at)
		}
		if runs := fired.fire(random, Call{Period: period}, at, time.Second); runs != 1 {
			t.Fatalf("%s, fired from outside, ran %d times at %v", spec, runs, at)
		}
	}
	require.Equal(t, instants, own.ran)
	require.IsIncreasing(t, fired.ran)
	return instants
}

func TestAYearOfDailyJobsAtEveryHourInSeveralZones(t *testing.T) {
	for _, name := range zones {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			zone, err := time.LoadLocation(name)
			require.NoError(t, err)
			for hour := range 24 {
				instants := requireEachFiringRunsOnce(t, fmt.Sprintf("CRON_TZ=%s %d %d * * *", name, hour%2*30, hour), day, 1)
				for i, at := range instants {
					if want := time.Date(2027, 12, instants[0].In(zone).Day()+i, 0, 0, 0, 0, time.UTC); at.In(zone).YearDay() != want.YearDay() {
						t.Fatalf("the job for %d o'clock on %v ran at %v", hour, want, at.In(zone))
					}
				}
			}
		})
	}
}

func TestWeeklyAndMonthlyJobs(t *testing.T) {
	for _, zone := range zones[:2] {
		for weekday := range 7 {
			requireEachFiringRunsOnce(t, fmt.Sprintf("CRON_TZ=%s 0 0 * * %d", zone, weekday), 7*day, 2)
		}
		for date := 1; date <= 28; date++ {
			requireEachFiringRunsOnce(t, fmt.Sprintf("CRON_TZ=%s 0 0 %d * *", zone, date), 30*day, 12)
		}
	}
}

func TestFrequentCallersRunOnceInEachTickAndNeverAhead(t *testing.T) {
	for _, interval := range []time.Duration{time.Minute, 7 * time.Minute, 28 * time.Minute} {
		for start := noon; start.Before(noon.Add(time.Hour)); start = start.Add(time.Minute) {
			var j job
			for at := start; at.Before(noon.Add(24 * time.Hour)); at = at.Add(interval) {
				if j.call(outside(time.Hour, at)) {
					require.Equal(t, at.Truncate(time.Hour), j.last.Tick)
				}
			}
			require.Len(t, j.ran, 24)
		}
	}
}

func TestRollOutOfAnotherScheduleNeitherDoublesNorBlocks(t *testing.T) {
	london, _ := parse(t, "CRON_TZ=Europe/London 0 0 * * *")
	random := rand.New(rand.NewPCG(7, 8))
	models := []Call{{Period: day}, {Period: 12 * time.Hour}, {Period: time.Hour}, {Schedule: london}}
	for _, old := range models {
		for _, next := range models {
			var j job
			at := instant("2027-03-20 00:00")
			for night := range 30 {
				var runs int
				switch {
				case night < 10:
					runs = j.fire(random, old, at, 0)
				case night >= 20:
					runs = j.fire(random, next, at, 0)
				case random.IntN(2) == 0:
					runs = j.fire(random, old, at, 0) + j.fire(random, next, at, 0)
				default:
					runs = j.fire(random, next, at, 0) + j.fire(random, old, at, 0)
				}
				require.Equal(t, 1, runs, "from %+v to %+v, at %v", old, next, at)
				at = london.Next(at)
			}
		}
	}
}

func TestEarlyClaimOfALongPeriodDoesNotBlockAShortOne(t *testing.T) {
	var j job
	require.True(t, j.call(outside(day, instant("2027-03-28 00:00"))))
	require.True(t, j.call(outside(day, instant("2027-03-28 22:00"))))
	require.True(t, j.call(outside(time.Hour, instant("2027-03-28 23:00"))))
}

// Hosts with any clocks call in any order. No tick runs twice, none runs far from its
// time, and a host with a right clock always finds a later tick runnable.
func TestWrongClocksNeitherRerunNorBlock(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	skews := []time.Duration{0, time.Second, 4 * time.Minute, time.Hour, 9000 * time.Hour}
	for _, period := range []time.Duration{time.Second, time.Minute, time.Hour, day} {
		for _, schedule := range []Schedule{nil, Every(period)} {
			var j job
			for now := noon; len(j.ran) < 500; now = now.Add(time.Duration(random.Int64N(int64(period / 2)))) {
				skew := skews[random.IntN(len(skews))] * time.Duration(1-2*random.IntN(2))
				if j.call(Call{Schedule: schedule, Period: period, Host: now.Add(skew), Created: now}) {
					require.LessOrEqual(t, j.last.Tick.Sub(now), period/2+period/parts)
					require.Less(t, now.Sub(j.last.Tick), period+period/2)
				}
				verdict, _ := outside(period, now.Add(2*period)).Decide(j.last)
				require.Equal(t, Due, verdict)
			}
			require.IsIncreasing(t, j.ran)
		}
	}
}

func TestCallThatWasCutOffKeepsItsTick(t *testing.T) {
	var j job
	require.True(t, j.call(outside(time.Hour, noon)))
	const outage = 70 * time.Minute
	require.False(t, j.call(Call{Period: time.Hour, Host: noon, Created: noon.Add(outage), Queued: outage, Waited: outage}))
	require.True(t, j.call(outside(time.Hour, noon.Add(time.Hour))))
}

func TestAfterAStallOnlyTheNewestTickRuns(t *testing.T) {
	for _, schedule := range []Schedule{nil, Every(time.Hour)} {
		var j job
		end := noon.Add(10*time.Hour + time.Minute)
		for at := noon; at.Before(end); at = at.Add(time.Hour) {
			c := Call{Schedule: schedule, Period: time.Hour, Host: at, Created: at}
			if at != noon {
				c.Waited = end.Sub(at)
			}
			j.call(c)
		}
		require.Equal(t, []time.Time{noon, noon.Add(10 * time.Hour)}, j.ran)
	}
}

func TestOnlyRetryReopensAFailedTickOrAwaitsARunningOne(t *testing.T) {
	for state, want := range map[State][2]Verdict{
		Running: {Claimed, Undecided}, Succeeded: {Claimed, Claimed}, Withdrawn: {Due, Due},
		Failed: {Claimed, Due}, Lost: {Claimed, Due}, Crashed: {Claimed, Due},
	} {
		for i, retry := range []bool{false, true} {
			c := outside(time.Hour, noon)
			c.Retry = retry
			verdict, _ := c.Decide(Claim{Tick: noon, Started: noon, State: state})
			require.Equal(t, want[i], verdict, state)
		}
	}
}

func TestTwoClocksOverruleAClaimFromTheFuture(t *testing.T) {
	future := noon.AddDate(1, 0, 0)
	j := job{last: Claim{Tick: future, Started: future, State: Succeeded}}
	require.False(t, j.call(Call{Period: time.Hour, Host: future, Created: noon}))
	require.True(t, j.call(outside(time.Hour, noon)))
}

// What a release has stored must open in every later one.
const stored = `{"v":1,"tick":"2030-01-01T12:00:00Z","state":"failed","attempt":2,"node":"n","id":"a","host":"h","pid":7,` +
	`"started":"2030-01-01T12:00:01Z","exit_code":3}`

func TestAClaimOfTheFirstReleaseOpensAndIsHonoured(t *testing.T) {
	claim, err := Decode([]byte(stored))
	require.NoError(t, err)
	require.Equal(t, Claim{
		Version: 1, Tick: noon, State: Failed, Attempt: 2, Node: "n", ID: "a", Host: "h", PID: 7, Started: noon.Add(time.Second), ExitCode: 3,
	}, claim)
	require.Equal(t, stored, string(claim.Encode()))

	hourly, _ := parse(t, "0 * * * *")
	for _, model := range []Call{{Period: time.Hour}, {Schedule: hourly}, {Period: time.Hour, Schedule: Every(time.Hour)}} {
		j := job{last: claim}
		for _, after := range []time.Duration{0, 30 * time.Minute, 59 * time.Minute, time.Hour} {
			model.Host, model.Created = noon.Add(after), noon.Add(after)
			require.Equal(t, after == time.Hour, j.call(model), after)
		}
	}
}

func FuzzDecodeNeverReadsJunkAsNoClaim(f *testing.F) {
	for _, data := range []string{stored, "", "null", "{}", `{"v":1}`} {
		f.Add([]byte(data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		claim, err := Decode(data)
		require.Equal(t, err != nil, claim.Tick.IsZero())
	})
}
