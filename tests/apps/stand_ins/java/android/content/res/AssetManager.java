package android.content.res;

import java.io.File;

/** Stands in for the SDK's class of this name, with a subset of its members. */
public final class AssetManager {
  public AssetFileDescriptor openFd(String name) {
    return new AssetFileDescriptor(standInFile(name));
  }

  public File standInFile(String name) {
    return new File(getClass().getResource("/assets/" + name).getFile());
  }
}
