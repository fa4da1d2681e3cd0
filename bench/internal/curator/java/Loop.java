import java.util.ArrayList;
import java.util.Arrays;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/** The twin of load.Loop, which explains each step. Driving each cycle from Go would time the pipe. */
final class Loop {
    interface Opener {
        Locks.Lock open(int session, String path);
    }

    private record Cycle(int session, long number, long waited, long held) {}

    private static final long LEAD_HOLD = 100_000;
    private static final long WRITER = 1L << 32;

    private final Round round;
    private final Opener opener;
    private final AtomicLongArray inside;
    private final long maxWriters;
    private final Queue<Cycle> done = new ConcurrentLinkedQueue<>();
    private final Clock clock;
    private final double[] popularity;

    Loop(Round round, Opener opener) {
        this.round = round;
        this.opener = opener;
        inside = new AtomicLongArray(Math.max(round.Paths(), round.crowd()));
        popularity = IntStream.rangeClosed(1, round.Paths()).mapToDouble(k -> 1.0 / k).toArray();
        Arrays.parallelPrefix(popularity, Double::sum);
        maxWriters = round.Recipe().equals("semaphore") ? round.Size() : 1;
        clock = new Clock(round);
    }

    Tally run() throws Exception {
        new Crowd(round.crowd(), this::runWorker).await();
        var timed = done.stream().filter(c -> clock.timed(c.number)).toList();
        var waits = IntStream.range(0, round.Sessions())
                .mapToObj(s -> timed.stream().filter(c -> c.session == s).mapToLong(Cycle::waited).toArray())
                .toArray(long[][]::new);
        return new Tally(waits, timed.stream().mapToLong(Cycle::held).sum(), clock.elapsed(), done.size());
    }

    private void runWorker(int id) throws Exception {
        var random = ThreadLocalRandom.current();
        var cycles = new ArrayList<Cycle>();
        int session = id % round.Sessions();
        Locks.Lock lock = null;
        int lastKey = -1;
        while (!clock.over()) {
            long asked = clock.now();
            int key = switch (round.Keys()) {
                case "own" -> id;
                case "fresh" -> cycles.size() * round.crowd() + id;
                case "skewed" -> {
                    int found = Arrays.binarySearch(popularity, random.nextDouble(popularity[popularity.length - 1]));
                    yield found < 0 ? -found - 1 : found;
                }
                default -> random.nextInt(round.Paths());
            };
            if (key != lastKey) {
                lock = opener.open(session, round.path(key));
                lastKey = key;
            }
            boolean shared = random.nextDouble() < round.Shared();
            long granted;
            long freed;
            try (var release = lock.acquire(shared)) {
                enter(key, shared);
                granted = clock.now();
                freed = hold(granted);
                leave(key, shared);
            }
            cycles.add(new Cycle(session, clock.count(), granted - asked, freed - granted));
        }
        done.addAll(cycles);
    }

    /** Returns when the hold ended. */
    private long hold(long granted) {
        long until = granted + Math.max(round.Hold(), granted < round.Lead() / 2 ? LEAD_HOLD : 0);
        long now = granted;
        for (; now < until; now = clock.now()) {
            LockSupport.parkNanos(until - now);
        }
        return now;
    }

    private void enter(int key, boolean shared) {
        long all = inside.addAndGet(key % inside.length(), shared ? 1 : WRITER);
        long writers = all / WRITER;
        if (writers > maxWriters || writers > 0 && all % WRITER > 0) {
            throw new IllegalStateException(round.path(key) + ": exclusion violated");
        }
    }

    private void leave(int key, boolean shared) {
        inside.addAndGet(key % inside.length(), shared ? -1 : -WRITER);
    }
}
