package once_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/once"
	"github.com/zkrecipes/zkrecipes/session"
)

func Example() {
	ctx := context.Background()
	s, err := session.Open(ctx, os.Getenv("ZK_SERVERS"))
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()

	report := once.New(s, "/jobs/report", 365*24*time.Hour)
	for range 2 { // as on two hosts
		err := report.Do(ctx, func(context.Context, *recipes.Hold) error {
			fmt.Println("running")
			return nil
		})
		if errors.Is(err, once.ErrClaimed) {
			fmt.Println("already claimed")
		} else if err != nil {
			log.Panic(err)
		}
	}
	// Output:
	// running
	// already claimed
}

func ExampleCron() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	s, err := session.Open(ctx, os.Getenv("ZK_SERVERS"))
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()

	job := once.Cron(s, "/jobs/pulse", "@every 1s") // or "CRON_TZ=Europe/London 0 0 * * *"
	err = job.Run(ctx, func(ctx context.Context, _ *recipes.Hold) error {
		fmt.Println("nanoseconds past the second:", once.TickOf(ctx).Nanosecond())
		stop()
		return nil
	})
	fmt.Println(err)
	// Output:
	// nanoseconds past the second: 0
	// context canceled
}

func ExampleJob_Func() {
	ctx := context.Background()
	s, err := session.Open(ctx, os.Getenv("ZK_SERVERS"))
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()

	ran := make(chan string, 1)
	sweep := func(context.Context) error {
		ran <- "swept"
		return nil
	}

	scheduler := cron.New(cron.WithSeconds())
	_, err = scheduler.AddFunc("* * * * * *", once.New(s, "/jobs/sweep", time.Second).Func(ctx, sweep))
	if err != nil {
		log.Panic(err)
	}
	scheduler.Start()
	defer scheduler.Stop()
	fmt.Println(<-ran)
	// Output: swept
}
