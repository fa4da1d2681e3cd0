import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.barriers.*;
import org.apache.curator.framework.recipes.leader.*;
import org.apache.curator.framework.recipes.locks.*;
import org.apache.curator.retry.RetryNTimes;

/** Runs Curator's recipes on request. peer_test.go describes the protocol. */
public final class CuratorPeer {
  private static final PrintStream OUT = new PrintStream(System.out, true, UTF_8);

  public static void main(String[] args) throws Exception {
    CuratorFramework client = CuratorFrameworkFactory.newClient(args[0], new RetryNTimes(10, 10));
    client.start();
    Map<String, Actor> actors = new HashMap<>();
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line; (line = in.readLine()) != null; ) {
      List<String> fields = List.of(line.split("\t"));
      actors.computeIfAbsent(fields.get(1), name -> new Actor(client, name))
          .submit(fields.get(0), fields.get(2), fields.subList(3, fields.size()));
    }
    Runtime.getRuntime().halt(0); // actors may still be waiting
  }

  /** One contender. It has a thread of its own, since Curator's locks belong to threads. */
  private static final class Actor {
    private final Executor thread = Executors.newSingleThreadExecutor();
    private final CountDownLatch revoked = new CountDownLatch(1);
    private final CuratorFramework client;
    private final String name;
    private AutoCloseable held;

    Actor(CuratorFramework client, String name) {
      this.client = client;
      this.name = name;
    }

    void submit(String call, String verb, List<String> args) {
      thread.execute(() -> {
        try {
          List<String> reply = new ArrayList<>(List.of(call, "ok"));
          reply.addAll(run(verb, args));
          OUT.println(String.join("\t", reply));
        } catch (Exception | LinkageError e) {
          OUT.println(call + "\terror\t" + e.toString().replace('\n', ' '));
        }
      });
    }

    private List<String> run(String verb, List<String> args) throws Exception {
      switch (verb) {
        case "connect" -> client.blockUntilConnected();
        case "acquire" -> held = acquire(args.get(0), args.get(1), args.subList(2, args.size()));
        case "release" -> held.close();
        case "revoke" -> Revoker.attemptRevoke(client, args.get(0));
        case "await-revocation" -> revoked.await();
        case "set-barrier" -> new DistributedBarrier(client, args.get(0)).setBarrier();
        case "remove-barrier" -> new DistributedBarrier(client, args.get(0)).removeBarrier();
        case "await-barrier" -> new DistributedBarrier(client, args.get(0)).waitOnBarrier();
        case "participants" -> {
          return participants(args.get(0), args.get(1)).stream().map(Participant::getId).toList();
        }
        case "leader" -> {
          return List.of(leader(args.get(0), args.get(1)).getId());
        }
        default -> throw new IllegalArgumentException(verb);
      }
      return List.of();
    }

    private AutoCloseable acquire(String kind, String path, List<String> args) throws Exception {
      switch (kind) {
        case "LeaderSelector":
          return select(path);
        case "LeaderLatch":
          LeaderLatch latch = new LeaderLatch(client, path, name);
          latch.start();
          latch.await();
          return latch;
        case "InterProcessSemaphoreV2":
          InterProcessSemaphoreV2 semaphore =
              new InterProcessSemaphoreV2(client, path, Integer.parseInt(args.get(0)));
          Collection<Lease> leases = semaphore.acquire(Integer.parseInt(args.get(1)));
          return () -> semaphore.returnAll(leases);
        case "DistributedDoubleBarrier":
          DistributedDoubleBarrier barrier =
              new DistributedDoubleBarrier(client, path, Integer.parseInt(args.get(0)));
          barrier.enter();
          return barrier::leave;
        default:
          InterProcessLock lock = lock(kind, path, args);
          lock.acquire();
          return lock::release;
      }
    }

    private InterProcessLock lock(String kind, String path, List<String> args) {
      switch (kind) {
        case "InterProcessMutex":
          InterProcessMutex mutex = new InterProcessMutex(client, path);
          mutex.makeRevocable(asked -> revoked.countDown());
          return mutex;
        case "readLock":
          return new InterProcessReadWriteLock(client, path).readLock();
        case "writeLock":
          return new InterProcessReadWriteLock(client, path).writeLock();
        case "InterProcessSemaphoreMutex":
          return new InterProcessSemaphoreMutex(client, path);
        case "InterProcessMultiLock": // args are pairs of a kind and a child of path
          List<InterProcessLock> members = new ArrayList<>();
          for (int i = 0; i < args.size(); i += 2) {
            members.add(lock(args.get(i), path + "/" + args.get(i + 1), List.of()));
          }
          return new InterProcessMultiLock(members);
        default:
          throw new IllegalArgumentException(kind);
      }
    }

    private AutoCloseable select(String path) throws InterruptedException {
      CountDownLatch elected = new CountDownLatch(1);
      CountDownLatch resigned = new CountDownLatch(1);
      LeaderSelector selector = selector(path, elected, resigned);
      selector.start();
      elected.await();
      // Closing the selector would interrupt its release of the mutex.
      return resigned::countDown;
    }

    private LeaderSelector selector(String path, CountDownLatch elected, CountDownLatch resigned) {
      LeaderSelector selector = new LeaderSelector(client, path, new LeaderSelectorListenerAdapter() {
        @Override
        public void takeLeadership(CuratorFramework unused) throws InterruptedException {
          elected.countDown();
          resigned.await();
        }
      });
      selector.setId(name);
      return selector;
    }

    /** A selector that is never started, and so only looks. */
    private LeaderSelector onlooker(String path) {
      return selector(path, new CountDownLatch(0), new CountDownLatch(0));
    }

    private Collection<Participant> participants(String kind, String path) throws Exception {
      return kind.equals("LeaderLatch")
          ? new LeaderLatch(client, path).getParticipants()
          : onlooker(path).getParticipants();
    }

    private Participant leader(String kind, String path) throws Exception {
      return kind.equals("LeaderLatch")
          ? new LeaderLatch(client, path).getLeader()
          : onlooker(path).getLeader();
    }
  }
}
