/** Spends three quarters of its time in heavy() and a quarter in light(), for some seconds. */
public class Split {
    static volatile long sink;

    /* The same code twice, so that neither is merely the caller of a third method. */
    static long heavy(long x, long steps) {
        for (long i = 0; i < steps; i++) {
            x = x * 6364136223846793005L + (x >>> 29);
        }
        return x;
    }

    static long light(long x, long steps) {
        for (long i = 0; i < steps; i++) {
            x = x * 6364136223846793005L + (x >>> 29);
        }
        return x;
    }

    static long both(long x, long steps) {
        return light(heavy(x, 3 * steps), steps);
    }

    public static void main(String[] arguments) {
        long end = System.nanoTime() + (long) (1e9 * Double.parseDouble(arguments[0]));
        while (System.nanoTime() < end) {
            sink = both(sink | 1, 5000 + (sink & 1023));
        }
    }
}
