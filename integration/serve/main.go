// Command serve starts a ZooKeeper server, prints its address, and keeps it until its input ends.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/zkrecipes/zkrecipes/zktest"
)

func main() {
	ensemble, err := zktest.Launch(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(ensemble.ConnectString())
	_, err = io.Copy(io.Discard, os.Stdin)
	err = errors.Join(err, ensemble.Close())
	if err != nil {
		log.Fatal(err)
	}
}
