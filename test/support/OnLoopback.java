import com.amazonaws.services.dynamodbv2.local.main.ServerRunner;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;

/**
 * Starts DynamoDB Local on a free loopback port, and prints its URL. Its own launcher listens on
 * every interface, and has no option for that.
 */
class OnLoopback {
  public static void main(String[] ignored) throws Exception {
    var options = new String[] {"-inMemory", "-disableTelemetry"};
    var dynamoDb = ServerRunner.createServerFromCommandLineArgs(options);
    var jetty = dynamoDb.getClass().getDeclaredField("server");
    jetty.setAccessible(true);
    var connector = (ServerConnector) ((Server) jetty.get(dynamoDb)).getConnectors()[0];
    connector.setHost("127.0.0.1");
    connector.setPort(0);
    dynamoDb.start();
    System.out.println("http://127.0.0.1:" + connector.getLocalPort());
    dynamoDb.join();
  }
}
