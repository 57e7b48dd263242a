// Orders COUNT parses, sorts and prints that many orders, after half as many to warm up. It prints
// the CPU time and the elapsed time of the warm part, as web_server.py does.

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

public class Orders {
    static final Pattern FIELD = Pattern.compile("(\\w+)=(\\d+)");
    static volatile int sink;

    static class Item {
        String name;
        int price;
    }

    static String request(int number) {
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < 200; i++)
            text.append("item").append(i).append('=').append((number + i) * 37 % 101).append('&');
        return text.toString();
    }

    static String handleOrder(String request) {
        List<Item> items = new ArrayList<>();
        for (Matcher match = FIELD.matcher(request); match.find();) {
            Item item = new Item();
            item.name = match.group(1);
            item.price = Integer.parseInt(match.group(2));
            items.add(item);
        }
        return items.stream().sorted(Comparator.comparingInt(item -> item.price))
                .map(item -> item.name + ": " + item.price).collect(Collectors.joining("\n"));
    }

    static void serve(int count) {
        for (int i = 0; i < count; i++)
            sink = handleOrder(request(i)).length();
    }

    static long cpuNanos() {
        return ProcessHandle.current().info().totalCpuDuration().get().toNanos();
    }

    public static void main(String[] arguments) {
        int count = Integer.parseInt(arguments[0]);
        serve(count / 2);
        long cpu = cpuNanos(), start = System.nanoTime();
        serve(count);
        double elapsed = (System.nanoTime() - start) / 1e9;
        System.out.println("served " + (cpuNanos() - cpu) / 1e9 + " " + elapsed);
    }
}
