import java.util.List;

/** One turn at a workload, as the Go type load.Round describes it. Times are in nanoseconds. */
record Round(String Recipe, int Sessions, int Workers, String Keys, int Paths, double Shared, int Size, boolean Try,
        long Hold, String Root, List<String> Servers, long Lead, long Length) {

    int crowd() {
        return Sessions * Workers;
    }

    String path(int key) {
        return Root + "/" + (100_000_000 + key);
    }
}
