// Paths MILLISECONDS PART... runs each part for that much CPU time, in a thread named "work".
// tests/e2e/test_java.py lists the call paths of each part.

import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.function.IntUnaryOperator;

public class Paths {
    static volatile int sink;

    static native long cpuNanos();

    // It calls native_spin(), and then callback() by way of native_middle().
    static native int throughC(int n);

    public static int spin(int n) {
        int sum = sink;
        for (int i = 0; i < n; i++)
            sum = sum * 31 + (i ^ sum >>> 3);
        return sum;
    }

    static int left(int n) { return spin(n) + 1; }
    static int right(int n) { return spin(n) + 2; }

    static void plain() {
        sink = left(2000);
        sink = right(2000);
    }

    // Three receivers keep a call from being inlined, so most time is in prologues and stubs.
    interface Shape { int area(int n); }
    abstract static class Solid implements Shape { abstract int volume(int n); }
    static class Cube extends Solid {
        public int area(int n) { return n + 1; }
        int volume(int n) { return n + 2; }
    }
    static class Ball extends Solid {
        public int area(int n) { return n + 3; }
        int volume(int n) { return n + 4; }
    }
    static class Cone extends Solid {
        public int area(int n) { return n + 5; }
        int volume(int n) { return n + 6; }
    }
    static final Solid[] SOLIDS = { new Cube(), new Ball(), new Cone() };

    static int byInterface(Shape shape, int n) { return shape.area(n); }
    static int byClass(Solid solid, int n) { return solid.volume(n); }

    static void dispatch() {
        for (int i = 0; i < 999; i++)
            sink = byInterface(SOLIDS[i % 3], i) + byClass(SOLIDS[i % 3], i);
    }

    // The test forbids the compilation of slow(), so that these calls pass through adapters.
    static int fast(int n) { return n * 3; }
    static int slow(int a, int b, int c, int d, int e, int f, int g, int h) {
        return fast(a) + b + c + d + e + f + g + h;
    }

    static void adapters() {
        for (int i = 0; i < 999; i++)
            sink = slow(i, i, i, i, i, i, i, i);
    }

    static int callback(int n) { return spin(n); }

    static void jni() {
        for (int i = 0; i < 20; i++)
            sink = throughC(200);
    }

    static final long[] FROM = new long[4096], TO = new long[4096];

    static void copy(int n) { System.arraycopy(FROM, 0, TO, 0, n); }

    static void stubs() {
        for (int i = 0; i < 20; i++)
            copy(4000 + i);
    }

    static int descend(int depth) { return depth == 0 ? spin(5000) : descend(depth - 1) + 1; }

    static void deep() { sink = descend(40); }

    static void abyss() { sink = descend(3000); }

    static final RuntimeException FAILURE = new RuntimeException();

    static int fail(int depth) {
        if (depth == 0)
            throw FAILURE;
        return fail(depth - 1) + 1;
    }

    static void throwing() {
        try {
            sink = fail(20);
        } catch (RuntimeException expected) {
            sink = 0;
        }
    }

    static final Object LOCK = new Object();

    static void nap() throws Exception { Thread.sleep(2); }
    static void await() throws Exception { synchronized (LOCK) { LOCK.wait(2); } }

    // It uses little CPU time, so it runs once.
    static void waiting() throws Exception {
        for (int i = 0; i < 50; i++) {
            nap();
            await();
        }
    }

    static int 𝑓größe(int n) { return spin(n); }

    static void names() { sink = 𝑓größe(5000); }

    // Each copy of this class has a number of its own, and is called by the caller of that parity.
    public static class Made0000 implements IntUnaryOperator {
        public int applyAsInt(int n) { return spin(n) + 1; }
    }

    static class Loader extends ClassLoader {
        static byte[] model;

        IntUnaryOperator make(int number) throws Exception {
            if (model == null) {
                try (InputStream in = Paths.class.getResourceAsStream("Paths$Made0000.class")) {
                    model = in.readAllBytes();
                }
            }
            String name = "Made".concat(Integer.toString(1000 + number));
            byte[] code = new String(model, StandardCharsets.ISO_8859_1).replace("Made0000", name)
                    .getBytes(StandardCharsets.ISO_8859_1);
            return (IntUnaryOperator) defineClass(null, code, 0, code.length).getConstructor()
                    .newInstance();
        }
    }

    static int made;

    static int callEven(IntUnaryOperator operator) { return operator.applyAsInt(500); }
    static int callOdd(IntUnaryOperator operator) { return operator.applyAsInt(500); }

    // Each new class deoptimizes its caller, and takes the memory of the one before.
    static void unloading() throws Exception {
        System.gc();
        IntUnaryOperator operator = new Loader().make(++made);
        for (int i = 0; i < 30000; i++)
            sink = made % 2 == 0 ? callEven(operator) : callOdd(operator);
    }

    static void repeat(String part, long nanos) throws Exception {
        if (part.equals("waiting")) {
            waiting();
            return;
        }
        for (long end = cpuNanos() + nanos; cpuNanos() < end;) {
            for (int i = 0; i < (part.equals("unloading") ? 1 : 20); i++) {
                switch (part) {
                case "plain": plain(); break;
                case "dispatch": dispatch(); break;
                case "adapters": adapters(); break;
                case "jni": jni(); break;
                case "stubs": stubs(); break;
                case "deep": deep(); break;
                case "abyss": abyss(); break;
                case "throwing": throwing(); break;
                case "names": names(); break;
                case "unloading": unloading(); break;
                default: throw new IllegalArgumentException(part);
                }
            }
        }
    }

    static class Work implements Runnable {
        String[] arguments;

        public void run() {
            try {
                for (int i = 1; i < arguments.length; i++)
                    repeat(arguments[i], Long.parseLong(arguments[0]) * 1000000);
            } catch (Exception failure) {
                failure.printStackTrace();
                System.exit(1);
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        Work work = new Work();
        work.arguments = arguments;
        System.loadLibrary("paths");
        if (Boolean.getBoolean("waits")) {
            System.out.println("ready");
            System.in.read();
        }
        Thread thread = new Thread(work, "work");
        thread.start();
        thread.join();
        if (Boolean.getBoolean("stays")) {
            System.out.println("done");
            System.in.readAllBytes();
        }
        // Frames are named from the live process, by a recorder that may be short of CPU time.
        Thread.sleep(Long.getLong("linger", 300));
    }
}
