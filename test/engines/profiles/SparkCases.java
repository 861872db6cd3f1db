import java.util.Scanner;
import org.apache.spark.sql.SparkSession;

/**
 * Runs one Spark application for each line of its input, all in this JVM, and prints a line as each
 * starts its statements and as it ends. A line has settings as NAME=VALUE, then statements, with tabs between.
 */
public class SparkCases {
  public static void main(String[] args) throws Exception {
    var lines = new Scanner(System.in);
    while (lines.hasNextLine()) run(lines.nextLine().split("\t"));
    System.exit(0);
  }

  static void run(String[] fields) {
    var builder = SparkSession.builder();
    int next = 0;
    for (; fields[next].startsWith("spark."); next++) {
      var setting = fields[next].split("=", 2);
      builder.config(setting[0], setting[1]);
    }
    var spark = builder.getOrCreate();
    System.out.println("started");
    try {
      for (; next < fields.length; next++) {
        // As the spark-sql shell does.
        spark.sparkContext().setJobDescription(fields[next]);
        spark.sql(fields[next]).collectAsList();
      }
    } catch (Throwable failure) {
      System.err.println(failure);
    }
    spark.stop();
    System.out.println("ended");
  }
}
