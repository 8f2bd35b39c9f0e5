package org.tensorflow.lite;

import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/** A tensor of the engine. Like the binding's, it keeps its shape until it is told to refresh. */
final class EngineTensor implements Tensor {
  private final int handle;
  private final String signature;
  private final String kind;
  private final Object key;
  private final DataType dataType;
  private final QuantizationParams quantization;
  private int[] shape;

  EngineTensor(int handle, String signature, String kind, Object key) {
    this.handle = handle;
    this.signature = signature;
    this.kind = kind;
    this.key = key;
    List<byte[]> facts = describe();
    dataType = DataType.valueOf(Engine.text(facts.get(1)).toUpperCase(Locale.ROOT));
    float scale = Float.parseFloat(Engine.text(facts.get(2)));
    quantization = new QuantizationParams(scale, Engine.number(facts.get(3)));
    refreshShape();
  }

  @Override
  public DataType dataType() {
    return dataType;
  }

  @Override
  public int numBytes() {
    return Engine.number(describe().get(4));
  }

  @Override
  public int[] shape() {
    return shape;
  }

  @Override
  public QuantizationParams quantizationParams() {
    return quantization;
  }

  @Override
  public ByteBuffer asReadOnlyBuffer() {
    byte[] data = Engine.call("read", handle, signature, kind, key).get(0);
    return ByteBuffer.wrap(data).asReadOnlyBuffer().order(ByteOrder.nativeOrder());
  }

  void refreshShape() {
    shape = describe().stream().skip(5).mapToInt(Engine::number).toArray();
  }

  /** Resizes to the shape of nested arrays, and says whether it did. A buffer never resizes. */
  boolean resizeFor(Object input) {
    if (input instanceof ByteBuffer || Arrays.equals(shape, shapeOf(input))) {
      return false;
    }
    resize(shapeOf(input));
    return true;
  }

  void resize(int[] dimensions) {
    Engine.call("resize", handle, signature, key, dimensions);
    refreshShape();
  }

  /** A buffer counts by its capacity. Only a direct one in native order is read from its start. */
  void write(Object input) {
    ByteBuffer data = ByteBuffer.allocate(numBytes()).order(ByteOrder.nativeOrder());
    if (input instanceof ByteBuffer) {
      ByteBuffer buffer = (ByteBuffer) input;
      if (buffer.capacity() != data.capacity()) {
        throw new IllegalArgumentException(
            "the tensor has " + data.capacity() + " bytes; the buffer " + buffer.capacity());
      }
      boolean isNative = buffer.isDirect() && buffer.order() == ByteOrder.nativeOrder();
      data.put(isNative ? buffer.duplicate().clear() : buffer);
    } else {
      flatten(input, data);
    }
    Engine.call("write", handle, signature, key, data.array());
  }

  void copyTo(Object output) {
    ((ByteBuffer) output).put(asReadOnlyBuffer());
  }

  private List<byte[]> describe() {
    return Engine.call("describe", handle, signature, kind, key);
  }

  private static int[] shapeOf(Object input) {
    List<Integer> sizes = new ArrayList<>();
    for (Object item = input; item.getClass().isArray(); item = Array.get(item, 0)) {
      if (Array.getLength(item) == 0) {
        throw new IllegalArgumentException("an array cannot be empty");
      }
      sizes.add(Array.getLength(item));
    }
    return sizes.stream().mapToInt(Integer::intValue).toArray();
  }

  private void flatten(Object item, ByteBuffer data) {
    if (item.getClass().isArray()) {
      for (int at = 0; at < Array.getLength(item); at++) {
        flatten(Array.get(item, at), data);
      }
      return;
    }
    switch (dataType) {
      case FLOAT32 -> data.putFloat((Float) item);
      case INT64 -> data.putLong((Long) item);
      case INT32 -> data.putInt((Integer) item);
      case INT16 -> data.putShort((Short) item);
      case BOOL -> data.put((byte) ((Boolean) item ? 1 : 0));
      default -> data.put((Byte) item);
    }
  }
}
