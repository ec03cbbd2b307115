import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;

/** Usage: Client URL... Posts to each URL, and prints the status. */
public class Client {
  public static void main(String[] urls) throws Exception {
    var client = HttpClient.newHttpClient();
    for (var url : urls) {
      var request = HttpRequest.newBuilder(URI.create(url))
          .header("authorization", "Bearer " + System.getenv("SCOUT_API_KEY"))
          .POST(HttpRequest.BodyPublishers.ofString("{\"queries\": [\"shoes\"]}"));
      System.out.println(client.send(request.build(), HttpResponse.BodyHandlers.discarding()).statusCode());
    }
  }
}
