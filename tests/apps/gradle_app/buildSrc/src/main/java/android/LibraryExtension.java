package android;

import java.util.ArrayList;
import java.util.List;
import org.gradle.api.Action;
import org.gradle.api.JavaVersion;

/** Stands in for the Android plugin's block {@code android}, with a subset of its members. */
public class LibraryExtension {
  public static class DefaultConfig {
    public Integer minSdk;
    public String testInstrumentationRunner;
    final List<Object> rules = new ArrayList<>();

    public void consumerProguardFiles(Object... files) {
      rules.addAll(List.of(files));
    }
  }

  public static class CompileOptions {
    public JavaVersion sourceCompatibility;
    public JavaVersion targetCompatibility;
  }

  public String namespace;
  public Integer compileSdk;
  final DefaultConfig config = new DefaultConfig();
  final CompileOptions options = new CompileOptions();

  public void defaultConfig(Action<DefaultConfig> action) {
    action.execute(config);
  }

  public void compileOptions(Action<CompileOptions> action) {
    action.execute(options);
  }
}
