import java.util.concurrent.atomic.AtomicLong;

/** The twin of the clock in package load. */
final class Clock {
    private record Mark(long cycle, long at) {}

    private final Round round;
    private final long origin = System.nanoTime();
    private final AtomicLong cycles = new AtomicLong();
    private volatile Mark start;
    private volatile Mark stop;

    Clock(Round round) {
        this.round = round;
    }

    long now() {
        return System.nanoTime() - origin;
    }

    long count() {
        long n = cycles.incrementAndGet();
        if (n % round.crowd() == 0) {
            lap(new Mark(n, now()));
        }
        return n;
    }

    private synchronized void lap(Mark mark) {
        if (start == null) {
            if (mark.at >= round.Lead()) {
                start = mark;
            }
        } else if (!over() && mark.cycle > start.cycle && mark.at >= start.at + round.Length()) {
            stop = mark;
        }
    }

    boolean over() {
        return stop != null;
    }

    boolean timed(long cycle) {
        return start.cycle < cycle && cycle <= stop.cycle;
    }

    long elapsed() {
        return stop.at - start.at;
    }
}
