/** The raw outcome of a round, as the Go type load.Tally describes it. */
record Tally(long[][] Waits, long Held, long Elapsed, int Cycles) {}
