package android.os;

/** Stands in for the SDK's class of this name, with a subset of its members. */
public final class Build {
  public static final class VERSION {
    public static final int SDK_INT = Integer.parseInt("35");
  }
}
