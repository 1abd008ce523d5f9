import java.net.*;
import java.util.concurrent.*;
import java.util.regex.*;

/** A correct worker with a scheduler that ticks ten times a second, as metrics libraries and pools do. */
public class Ticking {
    static volatile boolean stopping;

    static String sqs(String action, String fields) throws Exception {
        var call = (HttpURLConnection) URI.create(System.getenv("AWS_ENDPOINT_URL")).toURL().openConnection();
        call.setRequestProperty("X-Amz-Target", "AmazonSQS." + action);
        call.setRequestProperty("Content-Type", "application/x-amz-json-1.0");
        call.setDoOutput(true);
        call.getOutputStream().write(("{\"QueueUrl\": \"" + System.getenv("QUEUE_URL") + "\", " + fields + "}").getBytes());
        return new String(call.getInputStream().readAllBytes());
    }

    public static void main(String[] seconds) throws Exception {
        var drained = new Semaphore(0);
        Runtime.getRuntime().addShutdownHook(new Thread(() -> { stopping = true; drained.acquireUninterruptibly(); }));
        Executors.newScheduledThreadPool(1).scheduleAtFixedRate(() -> {}, 0, 100, TimeUnit.MILLISECONDS);
        while (!stopping) {
            String reply = sqs("ReceiveMessage", "\"WaitTimeSeconds\": 10");
            Matcher handle = Pattern.compile("\"ReceiptHandle\": ?\"[^\"]+\"").matcher(reply);
            Matcher job = Pattern.compile("job-\\w+").matcher(reply);
            if (handle.find() && job.find()) {
                Thread.sleep(1000L * Integer.parseInt(seconds[0]));
                System.out.println("stored " + job.group());
                sqs("DeleteMessage", handle.group());
            }
        }
        drained.release();
    }
}
