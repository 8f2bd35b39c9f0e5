package android.content.res;

import java.io.Closeable;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;

/** Stands in for the SDK's class of this name, with a subset of its members. */
public record AssetFileDescriptor(File file) implements Closeable {
  public long getStartOffset() {
    return 0;
  }

  public long getDeclaredLength() {
    return file.length();
  }

  public FileInputStream createInputStream() throws IOException {
    return new FileInputStream(file);
  }

  @Override
  public void close() {}
}
