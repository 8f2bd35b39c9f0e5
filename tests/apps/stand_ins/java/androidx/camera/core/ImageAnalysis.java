package androidx.camera.core;

/** Stands in for the CameraX type of this name, with a subset of its members. */
public final class ImageAnalysis {
  public interface Analyzer {
    void analyze(ImageProxy image);
  }
}
