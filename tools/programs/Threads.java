/** Two threads, one of which throws. */
public class Threads extends Thread {
    private int result;

    static int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    @Override
    public void run() {
        try {
            result = fibonacci(20);
            throw new IllegalStateException();
        } catch (IllegalStateException expected) {
            result++;
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        Threads other = new Threads();
        other.start();
        other.join();
        System.out.println(other.result + fibonacci(15));
    }
}
