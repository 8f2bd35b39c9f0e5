package androidx.camera.core;

import java.nio.ByteBuffer;

/** Stands in for the CameraX type of this name, with a subset of its members. */
public record ImageProxy(
    int getFormat, int getWidth, int getHeight, PlaneProxy[] getPlanes, ImageInfo getImageInfo)
    implements AutoCloseable {
  public record PlaneProxy(ByteBuffer getBuffer, int getRowStride, int getPixelStride) {}

  public record ImageInfo(int getRotationDegrees) {}

  @Override
  public void close() {}
}
