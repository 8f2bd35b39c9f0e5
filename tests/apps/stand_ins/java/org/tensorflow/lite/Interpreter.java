package org.tensorflow.lite;

import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Stands in for the binding's class of this name, with a subset of its members. */
public final class Interpreter implements AutoCloseable {
  public static class Options {
    private int numThreads = -1;
    private boolean useXNNPACK = true;

    public Options() {}

    public Options setNumThreads(int numThreads) {
      this.numThreads = numThreads;
      return this;
    }

    public Options setUseXNNPACK(boolean useXNNPACK) {
      this.useXNNPACK = useXNNPACK;
      return this;
    }
  }

  private static final String PRIMARY = "";

  private final int handle;
  private final int inputCount;
  private final int outputCount;
  private final Map<Integer, EngineTensor> inputTensors = new HashMap<>();
  private final Map<Integer, EngineTensor> outputTensors = new HashMap<>();
  private boolean isAllocated = true;
  private boolean isClosed = false;

  public Interpreter(ByteBuffer byteBuffer, Options options) {
    if (!byteBuffer.isDirect()) {
      throw new IllegalArgumentException("the model's buffer must be mapped or direct");
    }
    int threads = Math.max(options.numThreads, 1);
    List<byte[]> reply = Engine.call("open", byteBuffer, "java", threads, options.useXNNPACK);
    handle = Engine.number(reply.get(0));
    inputCount = Engine.number(reply.get(1));
    outputCount = Engine.number(reply.get(2));
    Engine.call("allocate", handle, PRIMARY);
  }

  public int getInputTensorCount() {
    checkNotClosed();
    return inputCount;
  }

  public int getOutputTensorCount() {
    checkNotClosed();
    return outputCount;
  }

  public Tensor getInputTensor(int inputIndex) {
    return input(inputIndex);
  }

  public Tensor getOutputTensor(int outputIndex) {
    return output(outputIndex);
  }

  public void resizeInput(int idx, int[] dims) {
    input(idx).resize(dims);
    isAllocated = false;
  }

  public void runForMultipleInputsOutputs(Object[] inputs, Map<Integer, Object> outputs) {
    checkInputCount(inputs.length);
    for (int at = 0; at < inputs.length; at++) {
      isAllocated &= !input(at).resizeFor(inputs[at]);
    }
    boolean allocates = !isAllocated;
    if (allocates) {
      Engine.call("allocate", handle, PRIMARY);
      isAllocated = true;
    }
    for (int at = 0; at < inputs.length; at++) {
      input(at).write(inputs[at]);
    }
    Engine.call("invoke", handle, PRIMARY);
    if (allocates) { // Otherwise a dynamic output's shape goes stale, as in the binding.
      outputTensors.values().forEach(EngineTensor::refreshShape);
    }
    outputs.forEach((at, output) -> output(at).copyTo(output));
  }

  public String[] getSignatureInputs(String signatureKey) {
    return names(signatureKey, "input");
  }

  public String[] getSignatureOutputs(String signatureKey) {
    return names(signatureKey, "output");
  }

  public Tensor getInputTensorFromSignature(String inputName, String signatureKey) {
    return named(signatureKey, "input", inputName);
  }

  public Tensor getOutputTensorFromSignature(String outputName, String signatureKey) {
    return named(signatureKey, "output", outputName);
  }

  public void runSignature(
      Map<String, Object> inputs, Map<String, Object> outputs, String signatureKey) {
    checkInputCount(inputs.size());
    inputs.forEach((name, input) -> named(signatureKey, "input", name).resizeFor(input));
    Engine.call("allocate", handle, signatureKey);
    inputs.forEach((name, input) -> named(signatureKey, "input", name).write(input));
    Engine.call("invoke", handle, signatureKey);
    outputs.forEach((name, output) -> named(signatureKey, "output", name).copyTo(output));
  }

  @Override
  public void close() {
    isClosed = true;
    Engine.call("close", handle, PRIMARY);
  }

  private EngineTensor input(int index) {
    checkNotClosed();
    return inputTensors.computeIfAbsent(
        index, at -> new EngineTensor(handle, PRIMARY, "input", at));
  }

  private EngineTensor output(int index) {
    checkNotClosed();
    return outputTensors.computeIfAbsent(
        index, at -> new EngineTensor(handle, PRIMARY, "output", at));
  }

  private EngineTensor named(String signatureKey, String kind, String name) {
    checkNotClosed();
    return new EngineTensor(handle, signatureKey, kind, name);
  }

  private String[] names(String signatureKey, String kind) {
    checkNotClosed();
    List<byte[]> names = Engine.call("names", handle, signatureKey, kind);
    return names.stream().map(Engine::text).toArray(String[]::new);
  }

  private static void checkInputCount(int count) {
    if (count == 0) {
      throw new IllegalArgumentException("the inputs cannot be empty");
    }
  }

  private void checkNotClosed() {
    if (isClosed) {
      throw new IllegalStateException("the interpreter is closed");
    }
  }
}
