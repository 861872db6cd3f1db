import java.io.StringReader;
import java.sql.*;
import org.postgresql.PGConnection;

/** Uses what the JDBC driver offers, and prints each result. Its argument is the URL. */
public class JdbcClient {
  public static void main(String[] args) throws Exception {
    try (Connection connection = DriverManager.getConnection(args[0])) {
      connection.setAutoCommit(false);
      connection.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
      Statement statement = connection.createStatement();
      statement.execute("CREATE TEMP TABLE t (n bigint PRIMARY KEY)");
      PreparedStatement insert = connection.prepareStatement("INSERT INTO t VALUES (?)");
      for (long n = 0; n < 2000; n++) {
        insert.setLong(1, n);
        insert.addBatch();
      }
      System.out.println(insert.executeBatch().length);
      var copies = connection.unwrap(PGConnection.class).getCopyAPI();
      System.out.println(copies.copyIn("COPY t FROM STDIN", new StringReader("-1\n-2\n")));
      connection.commit();

      Savepoint savepoint = connection.setSavepoint();
      insert.addBatch();
      try {
        insert.executeBatch();
      } catch (BatchUpdateException error) {
        System.out.println(error.getSQLState());
        connection.rollback(savepoint);
      }

      statement.setFetchSize(100);
      long sum = 0;
      for (ResultSet rows = statement.executeQuery("TABLE t"); rows.next(); ) sum += rows.getLong(1);
      System.out.println(sum);
      System.out.println(connection.getMetaData().getTables(null, null, "pg_class", null).next());

      connection.setAutoCommit(true);
      statement.setQueryTimeout(1);
      try {
        statement.execute("SELECT pg_sleep(600)");
      } catch (SQLException error) {
        System.out.println(error.getSQLState());
      }
      System.out.println(connection.isValid(60));
    }
  }
}
