// Command zkctl shows who holds a ZooKeeper lock, breaks a lock, and runs a
// command under one.
package main

import (
	"os"

	"github.com/zkrecipes/zkrecipes/cmd/zkctl/internal/cli"
)

func main() { os.Exit(cli.Main()) }
