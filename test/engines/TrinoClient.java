import io.airlift.units.Duration;
import io.trino.client.ClientSession;
import io.trino.client.StatementClientFactory;
import java.net.URI;
import java.time.ZoneId;
import java.util.Locale;
import java.util.Optional;
import okhttp3.OkHttpClient;

/** Runs a query with the library under Trino's JDBC driver and CLI, and prints warnings and its end. */
class TrinoClient {
  public static void main(String[] urlAndSql) {
    var session =
        ClientSession.builder()
            .server(URI.create(urlAndSql[0]))
            .user(Optional.of("ann"))
            .source("java")
            .timeZone(ZoneId.of("UTC"))
            .locale(Locale.ROOT)
            .clientRequestTimeout(Duration.valueOf("1m"))
            .build();
    var client = StatementClientFactory.newStatementClient(new OkHttpClient(), session, urlAndSql[1]);
    for (; client.isRunning(); client.advance()) {
      client.currentStatusInfo().getWarnings().forEach(each -> System.out.println(each.getMessage()));
    }
    var error = client.finalStatusInfo().getError();
    System.out.println(error.getErrorName() + ": " + error.getFailureInfo().toException().getMessage());
    System.exit(0);
  }
}
