package android.content;

import android.content.res.AssetManager;

/** Stands in for the SDK's class of this name, with a subset of its members. */
public class Context {
  public AssetManager getAssets() {
    return new AssetManager();
  }
}
