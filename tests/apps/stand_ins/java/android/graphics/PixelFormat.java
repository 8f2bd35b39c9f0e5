package android.graphics;

/** Stands in for the SDK's class of this name, with a subset of its members. */
public final class PixelFormat {
  public static final int RGBA_8888 = 1;
}
