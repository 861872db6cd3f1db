import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.locks.InterProcessSemaphoreV2;
import org.apache.curator.framework.recipes.locks.Lease;
import org.apache.curator.retry.ExponentialBackoffRetry;

/**
 * Takes and gives back slots of Curator's semaphore, so that the benchmark's own workloads can run
 * on it. It reads "ID take QUEUE LIMIT" and "ID give", and answers each with "ID ok" or "ID ERROR".
 */
public class CuratorDriver {
  private final CuratorFramework client;
  private final Map<String, Lease> held = new ConcurrentHashMap<>();

  CuratorDriver(String address) throws InterruptedException {
    // Tracking the ensemble would let the client find the server's own port, and skip the relay.
    client =
        CuratorFrameworkFactory.builder()
            .connectString(address)
            .ensembleTracker(false)
            .retryPolicy(new ExponentialBackoffRetry(100, 3))
            .build();
    client.start();
    client.blockUntilConnected();
  }

  public static void main(String[] args) throws Exception {
    CuratorDriver driver = new CuratorDriver(args[0]);
    ExecutorService callers = Executors.newCachedThreadPool();
    System.out.println("start ok");
    new BufferedReader(new InputStreamReader(System.in))
        .lines()
        .map(line -> line.split(" "))
        .forEach(words -> callers.execute(() -> System.out.println(words[0] + " " + driver.obey(words))));
    System.exit(0);
  }

  /** Each query has a semaphore object of its own, as in Dremio. */
  private String obey(String[] words) {
    try {
      if (words[1].equals("take")) {
        int limit = Integer.parseInt(words[3]);
        held.put(words[0], new InterProcessSemaphoreV2(client, "/" + words[2], limit).acquire());
      } else {
        held.remove(words[0]).close();
      }
      return "ok";
    } catch (Exception error) {
      return error.getClass().getName();
    }
  }
}
