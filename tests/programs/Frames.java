package example;

import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.zip.Deflater;

/** Runs each kind of frame in a thread that is named after it. */
public class Frames {
    static volatile long sink;

    public static class Plugin00 {
        public static void work() {
            for (int i = 0; i < 300_000; i++) sink = i;
        }

        static volatile int sink;
    }

    static class Initialised {
        static {
            interpreted();
        }
    }

    static class Loader extends ClassLoader {
        Class<?> define(String code) {
            return defineClass(null, code.getBytes(StandardCharsets.ISO_8859_1), 0, code.length());
        }
    }

    static void interpreted() {
        for (int i = 0; i < 2_000_000; i++) sink = i;
    }

    static long inlined(long x) {
        for (long i = 0; i < 2000; i++) x = x * 6364136223846793005L + (x >>> 29);
        return x;
    }

    static void compiled() {
        sink = inlined(sink);
    }

    static void replacedOnStack() {
        long x = 1;
        for (long i = 0; i < 30_000_000; i++) x = x * 6364136223846793005L + (x >>> 29);
        sink = x;
    }

    static void recurse(int depth) {
        if (depth > 0) recurse(depth - 1);
        else interpreted();
    }

    static void compress() {
        byte[] data = new byte[1 << 21];
        for (int i = 0; i < data.length; i++) data[i] = (byte) (i * i >> 13);
        Deflater deflater = new Deflater();
        deflater.setInput(data);
        deflater.finish();
        deflater.deflate(new byte[data.length * 2]);
    }

    static void nap() throws Exception {
        Thread.sleep(400);
    }

    interface Work {
        void run() throws Exception;
    }

    static void inThread(String name, Work work) throws Exception {
        Thread thread = new Thread(() -> {
            try {
                work.run();
            } catch (Exception error) {
                error.printStackTrace();
                System.exit(1);
            }
        }, name);
        thread.start();
        thread.join();
    }

    /** Classes that differ only in their names, each unloaded so that the next has its addresses. */
    static void plugins() throws Exception {
        String code = new String(
            Frames.class.getResourceAsStream("Frames$Plugin00.class").readAllBytes(),
            StandardCharsets.ISO_8859_1);
        for (int i = 10; i < 22; i++) {
            String name = "Plugin".concat(Integer.toString(i));
            inThread(name, () -> {
                Method work = new Loader().define(code.replace("Plugin00", name)).getMethod("work");
                work.invoke(null);
            });
            System.gc();
        }
    }

    public static void main(String[] arguments) throws Exception {
        inThread("interpreted", Frames::interpreted);
        inThread("compiled", () -> {
            for (int i = 0; i < 25_000; i++) compiled();
        });
        inThread("replaced", Frames::replacedOnStack);
        inThread("initialised", () -> new Initialised());
        inThread("deep", () -> recurse(900));
        inThread("too-deep", () -> recurse(1100));
        inThread("native", Frames::compress);
        plugins();
        nap();
    }
}
