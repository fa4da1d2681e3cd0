import org.apache.curator.RetryPolicy;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.recipes.atomic.DistributedAtomicLong;
import org.apache.curator.framework.recipes.atomic.PromotedToLock;
import org.apache.curator.retry.ExponentialBackoffRetry;
import org.apache.curator.retry.RetryNTimes;

/** DistributedAtomicLong in three settings, since it has no default. A cycle is one increment. */
final class Counters {
    static Locks.Lock open(Round round, CuratorFramework client, String path) {
        RetryPolicy once = new RetryNTimes(0, 0);
        var counter = switch (round.Recipe()) {
            case "counter" -> new DistributedAtomicLong(client, path, once);
            case "counter with backoff" -> new DistributedAtomicLong(client, path, new ExponentialBackoffRetry(10, 29, 1000));
            case "counter with lock" -> new DistributedAtomicLong(
                    client, path, once, PromotedToLock.builder().lockPath(path + "-lock").retryPolicy(once).build());
            default -> throw new IllegalArgumentException("unknown recipe: " + round.Recipe());
        };
        return shared -> {
            while (!counter.increment().succeeded()) {
                // Its retry policy has given up, and a caller must not.
            }
            return () -> {};
        };
    }
}
