import java.util.concurrent.CompletionService;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Some tasks under way, each on a thread of its own. */
final class Crowd {
    interface Task {
        void run(int id) throws Exception;
    }

    // Threads are kept between rounds, so that trials do not time their creation.
    private static final ExecutorService THREADS = Executors.newCachedThreadPool();

    private final CompletionService<Void> done = new ExecutorCompletionService<>(THREADS);
    private final int size;

    Crowd(int size, Task task) {
        this.size = size;
        for (int i = 0; i < size; i++) {
            int id = i;
            done.submit(() -> {
                task.run(id);
                return null;
            });
        }
    }

    /** Waits for every task, or throws as soon as one fails. */
    void await() throws Exception {
        for (int i = 0; i < size; i++) {
            done.take().get();
        }
    }
}
