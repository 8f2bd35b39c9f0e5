package com.google.ai.edge.litert;

import android.content.res.AssetManager;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.tensorflow.lite.Engine;

/** Stands in for the binding's class. As there, a list of buffers is in the signature's order. */
public final class CompiledModel implements AutoCloseable {
  public static final class Options {
    final List<Accelerator> accelerators;

    public Options(Accelerator... accelerators) {
      this.accelerators = List.of(accelerators);
    }
  }

  private final int handle;
  private final Map<String, Integer> counts;
  private final String first;

  public static CompiledModel create(
      AssetManager assets, String name, Options options, Environment environment) {
    return create(assets.standInFile(name).getPath(), options, environment);
  }

  public static CompiledModel create(String path, Options options, Environment environment) {
    if (options.accelerators.contains(Accelerator.GPU) && !Environment.standInGpu.equals("works")) {
      throw new LiteRtException("Failed to compile model");
    }
    try (FileChannel file = FileChannel.open(Path.of(path))) {
      return new CompiledModel(file.map(FileChannel.MapMode.READ_ONLY, 0, file.size()));
    } catch (IOException error) {
      throw new LiteRtException("Failed to load model from file");
    }
  }

  private CompiledModel(ByteBuffer content) {
    List<byte[]> reply = call("open", content, "", 1, true);
    handle = Engine.number(reply.get(0));
    counts = Map.of("input", Engine.number(reply.get(1)), "output", Engine.number(reply.get(2)));
    first = call("signatures", handle).stream().map(Engine::text).findFirst().orElse("");
  }

  public TensorBuffer createInputBuffer(String name, String signature) {
    return buffer("input", name, signature);
  }

  public TensorBuffer createOutputBuffer(String name, String signature) {
    return buffer("output", name, signature);
  }

  public List<TensorBuffer> createInputBuffers() {
    return keys("input").stream().map(key -> buffer("input", key, first)).toList();
  }

  public List<TensorBuffer> createOutputBuffers() {
    return keys("output").stream().map(key -> buffer("output", key, first)).toList();
  }

  public void run(List<TensorBuffer> inputs, List<TensorBuffer> outputs) {
    run(named("input", inputs), named("output", outputs), first);
  }

  public void run(
      Map<String, TensorBuffer> inputs, Map<String, TensorBuffer> outputs, String signature) {
    inputs.forEach((key, buffer) -> call("write", handle, signature, key, buffer.data));
    call("invoke", handle, signature);
    outputs.forEach(
        (key, buffer) -> buffer.data = call("read", handle, signature, "output", key).get(0));
  }

  @Override
  public void close() {
    call("close", handle, "");
  }

  private TensorBuffer buffer(String kind, String key, String signature) {
    call("allocate", handle, signature);
    return new TensorBuffer(call("describe", handle, signature, kind, key));
  }

  private List<String> keys(String kind) {
    if (first.isEmpty()) {
      return IntStream.range(0, counts.get(kind)).mapToObj(Integer::toString).toList();
    }
    return call("names", handle, first, kind).stream().map(Engine::text).toList();
  }

  private Map<String, TensorBuffer> named(String kind, List<TensorBuffer> buffers) {
    Map<String, TensorBuffer> named = new HashMap<>();
    keys(kind).forEach(key -> named.put(key, buffers.get(named.size())));
    return named;
  }

  private static List<byte[]> call(Object... request) {
    try {
      return Engine.call(request);
    } catch (IllegalArgumentException error) {
      throw new LiteRtException(error.getMessage());
    }
  }
}
