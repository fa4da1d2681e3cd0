import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.recipes.locks.InterProcessLock;
import org.apache.curator.framework.recipes.locks.InterProcessMultiLock;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.recipes.locks.InterProcessReadWriteLock;
import org.apache.curator.framework.recipes.locks.InterProcessSemaphoreV2;

/** Curator's locking recipes, with their default options, behind one interface. */
final class Locks {
    interface Lock {
        /** Returns what releases the lock. */
        AutoCloseable acquire(boolean shared) throws Exception;
    }

    static Lock open(Round round, CuratorFramework client, String path) {
        switch (round.Recipe()) {
            case "mutex":
                var mutex = new InterProcessMutex(client, path);
                return shared -> take(round, mutex);
            case "rwlock":
                var rw = new InterProcessReadWriteLock(client, path);
                return shared -> take(round, shared ? rw.readLock() : rw.writeLock());
            case "semaphore":
                var semaphore = new InterProcessSemaphoreV2(client, path, round.Size());
                return shared -> {
                    var lease = round.Try() ? semaphore.acquire(0, TimeUnit.MILLISECONDS) : null;
                    return lease != null ? lease : semaphore.acquire();
                };
            case "multilock":
                var paths = IntStream.range(0, round.Size()).mapToObj(i -> path + "-" + i).toList();
                var multi = new InterProcessMultiLock(client, paths);
                return shared -> take(round, multi);
            default:
                throw new IllegalArgumentException("unknown recipe: " + round.Recipe());
        }
    }

    private static AutoCloseable take(Round round, InterProcessLock lock) throws Exception {
        boolean held = round.Try() && lock.acquire(0, TimeUnit.MILLISECONDS);
        if (!held) {
            lock.acquire();
        }
        return lock::release;
    }
}
