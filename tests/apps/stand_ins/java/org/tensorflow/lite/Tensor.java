package org.tensorflow.lite;

import java.nio.ByteBuffer;

/** Stands in for the binding's interface of this name, with a subset of its members. */
public interface Tensor {
  class QuantizationParams {
    private final float scale;
    private final int zeroPoint;

    public QuantizationParams(float scale, int zeroPoint) {
      this.scale = scale;
      this.zeroPoint = zeroPoint;
    }

    public float getScale() {
      return scale;
    }

    public int getZeroPoint() {
      return zeroPoint;
    }
  }

  DataType dataType();

  int numBytes();

  int[] shape();

  QuantizationParams quantizationParams();

  ByteBuffer asReadOnlyBuffer();
}
