package com.google.ai.edge.litert;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import org.tensorflow.lite.Engine;

/** Stands in for the binding's class. As there, a read has the tensor's count and any type. */
public final class TensorBuffer implements AutoCloseable {
  byte[] data;
  private int count = 1;

  TensorBuffer(List<byte[]> facts) {
    data = new byte[Engine.number(facts.get(4))];
    facts.subList(5, facts.size()).forEach(size -> count *= Engine.number(size));
  }

  public void writeInt8(byte[] values) {
    fitting(values.length).put(values);
  }

  public byte[] readInt8() {
    byte[] values = new byte[count];
    fitting(count).get(values);
    return values;
  }

  public void writeInt(int[] values) {
    fitting(4 * values.length).asIntBuffer().put(values);
  }

  public int[] readInt() {
    int[] values = new int[count];
    fitting(4 * count).asIntBuffer().get(values);
    return values;
  }

  public void writeLong(long[] values) {
    fitting(8 * values.length).asLongBuffer().put(values);
  }

  public long[] readLong() {
    long[] values = new long[count];
    fitting(8 * count).asLongBuffer().get(values);
    return values;
  }

  public void writeFloat(float[] values) {
    fitting(4 * values.length).asFloatBuffer().put(values);
  }

  public float[] readFloat() {
    float[] values = new float[count];
    fitting(4 * count).asFloatBuffer().get(values);
    return values;
  }

  @Override
  public void close() {
    data = null;
  }

  private ByteBuffer fitting(int bytes) {
    if (bytes > data.length) {
      throw new LiteRtException("the buffer is too small");
    }
    return ByteBuffer.wrap(data).order(ByteOrder.nativeOrder());
  }
}
