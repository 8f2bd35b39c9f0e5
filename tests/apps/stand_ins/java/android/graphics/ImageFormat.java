package android.graphics;

/** Stands in for the SDK's class of this name, with a subset of its members. */
public final class ImageFormat {
  public static final int YUV_420_888 = 35;
}
