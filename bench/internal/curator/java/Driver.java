import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.retry.ExponentialBackoffRetry;

/** Answers each line of JSON on standard input with one on standard output. Any failure ends the process. */
public final class Driver {
    record Command(String Op, Round Round, long Lease, long Settle) {}

    private static final ObjectMapper JSON =
            new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);

    private final List<CuratorFramework> clients = new ArrayList<>();

    public static void main(String[] args) {
        var driver = new Driver();
        try (var in = new BufferedReader(new InputStreamReader(System.in))) {
            for (String line; (line = in.readLine()) != null;) {
                System.out.println(JSON.writeValueAsString(driver.obey(JSON.readValue(line, Command.class))));
            }
        } catch (Exception e) {
            e.printStackTrace();
            System.exit(1);
        }
        System.exit(0);
    }

    private Tally obey(Command command) throws Exception {
        Round round = command.Round();
        switch (command.Op()) {
            case "join" -> join(round, (int) TimeUnit.NANOSECONDS.toMillis(command.Lease()));
            case "play" -> {
                return play(round, new Trials(round, clients, command.Settle()));
            }
            case "lead" -> {
                var latch = new LeaderLatch(clients.get(0), round.Root());
                latch.start();
                latch.await();
            }
            case "close" -> {
                new Crowd(clients.size(), id -> clients.get(id).close()).await();
                clients.clear();
            }
            // Without a failing run, nobody could tell that the exclusion check works.
            case "play unlocked" -> new Loop(round, (session, path) -> shared -> () -> {}).run();
            default -> throw new IllegalArgumentException("unknown command: " + command.Op());
        }
        return null;
    }

    private void join(Round round, int timeoutMs) throws InterruptedException {
        for (String server : round.Servers()) {
            var client = CuratorFrameworkFactory.builder()
                    .connectString(server)
                    .ensembleTracker(false) // stay on the assigned server
                    .sessionTimeoutMs(timeoutMs)
                    .connectionTimeoutMs(timeoutMs)
                    .retryPolicy(new ExponentialBackoffRetry(1000, 3))
                    .build();
            client.start();
            clients.add(client);
        }
        for (var client : clients) {
            client.blockUntilConnected();
        }
    }

    private Tally play(Round round, Trials trials) throws Exception {
        return switch (round.Recipe()) {
            case "barrier" -> trials.repeat(trials::barrier);
            case "double barrier" -> trials.repeat(trials::doubleBarrier);
            case "observer" -> trials.repeat(trials::observer);
            case "election" -> trials.repeat(trials::election);
            case "counter", "counter with backoff", "counter with lock" ->
                    new Loop(round, (session, path) -> Counters.open(round, clients.get(session), path)).run();
            default -> new Loop(round, (session, path) -> Locks.open(round, clients.get(session), path)).run();
        };
    }
}
