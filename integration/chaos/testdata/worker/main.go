// Command worker is a client of the chaos run, for building against a broken library.
package main

import "github.com/zkrecipes/zkrecipes/integration/chaos/internal/worker"

func main() { worker.Main() }
