package android.graphics;

/** Stands in for the SDK's class. As there, a HARDWARE bitmap's pixels cannot be read. */
public record Bitmap(int[] colors, int getWidth, int getHeight, Config getConfig) {
  public enum Config {
    ARGB_8888,
    HARDWARE
  }

  public Bitmap copy(Config config, boolean isMutable) {
    return new Bitmap(colors, getWidth, getHeight, config);
  }

  public void getPixels(int[] pixels, int offset, int stride, int x, int y, int width, int height) {
    if (getConfig == Config.HARDWARE) {
      throw new IllegalStateException("pixel access is not supported on HARDWARE bitmaps");
    }
    for (int row = 0; row < height; row++) {
      System.arraycopy(colors, (y + row) * getWidth + x, pixels, offset + row * stride, width);
    }
  }

  public void recycle() {}
}
