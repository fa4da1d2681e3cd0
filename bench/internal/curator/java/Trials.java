import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.recipes.barriers.DistributedBarrier;
import org.apache.curator.framework.recipes.barriers.DistributedDoubleBarrier;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.zookeeper.Watcher;

/** The twin of load.Repeat and of the trials in package zoo, which explain each step. */
record Trials(Round round, List<CuratorFramework> clients, long settle) {
    interface Trial {
        long run(String path) throws Exception;
    }

    Tally repeat(Trial trial) throws Exception {
        var waits = LongStream.builder();
        long start = System.nanoTime();
        long elapsed = 0;
        int cycles = 0;
        for (; elapsed == 0 || System.nanoTime() - start < round.Lead() + round.Length(); cycles++) {
            boolean timed = cycles > 0 && System.nanoTime() - start >= round.Lead();
            long took = trial.run(round.path(cycles));
            if (timed) {
                waits.add(took);
                elapsed += took;
            }
        }
        return new Tally(new long[][] {waits.build().toArray()}, 0, elapsed, cycles);
    }

    long barrier(String path) throws Exception {
        var gate = new DistributedBarrier(client(0), path);
        gate.setBarrier();
        // Curator's waiter would pass on a follower that has not heard of the barrier yet.
        for (int id = 0; id < round.Sessions(); id++) {
            while (client(id).checkExists().forPath(path) == null) {
                Thread.onSpinWait();
            }
        }
        var open = new AtomicBoolean();
        var waiters = new Crowd(round.crowd(), id -> {
            new DistributedBarrier(client(id), path).waitOnBarrier();
            require(open.get());
        });
        TimeUnit.NANOSECONDS.sleep(settle);
        open.set(true);
        long start = System.nanoTime();
        gate.removeBarrier();
        waiters.await();
        return System.nanoTime() - start;
    }

    long doubleBarrier(String path) throws Exception {
        int size = round.crowd();
        var entering = new AtomicInteger();
        var leaving = new AtomicInteger();
        long start = System.nanoTime();
        new Crowd(size, id -> {
            var barrier = new DistributedDoubleBarrier(client(id), path, size);
            entering.incrementAndGet();
            barrier.enter();
            require(entering.get() == size);
            leaving.incrementAndGet();
            barrier.leave();
            require(leaving.get() == size);
        }).await();
        return System.nanoTime() - start;
    }

    long election(String path) throws Exception {
        var first = new LeaderLatch(client(0), path);
        first.start();
        first.await();
        try (var next = new LeaderLatch(client(1), path)) {
            var resigning = new AtomicBoolean();
            var elected = new AtomicLong();
            next.start();
            var successor = new Crowd(1, id -> {
                next.await();
                elected.set(System.nanoTime());
                require(resigning.get());
            });
            TimeUnit.NANOSECONDS.sleep(settle);
            resigning.set(true);
            long start = System.nanoTime();
            first.close();
            successor.await();
            return elected.get() - start;
        }
    }

    /** Curator has no observer, so this watches the candidates and then asks who leads. */
    long observer(String path) throws Exception {
        var first = new LeaderLatch(client(0), path, "first");
        first.start();
        first.await();
        try (var next = new LeaderLatch(client(1), path, "next")) {
            next.start();
            var seen = new AtomicLong();
            var observer = new Crowd(1, id -> {
                var view = new LeaderLatch(client(2), path);
                while (client(2).checkExists().forPath(path) == null) {
                    Thread.onSpinWait();
                }
                while (true) {
                    var changed = new CountDownLatch(1);
                    client(2).getChildren().usingWatcher((Watcher) event -> changed.countDown()).forPath(path);
                    if (view.getLeader().getId().equals("next")) {
                        seen.set(System.nanoTime());
                        return;
                    }
                    changed.await();
                }
            });
            TimeUnit.NANOSECONDS.sleep(settle);
            long start = System.nanoTime();
            first.close();
            observer.await();
            return seen.get() - start;
        }
    }

    private CuratorFramework client(int id) {
        return clients.get(id % clients.size());
    }

    private static void require(boolean due) {
        if (!due) {
            throw new IllegalStateException("a waiter was let through early");
        }
    }
}
