package android;

import org.gradle.api.GradleException;
import org.gradle.api.Plugin;
import org.gradle.api.Project;
import org.gradle.api.plugins.ExtensionContainer;
import org.gradle.api.plugins.JavaPluginExtension;
import org.gradle.jvm.toolchain.JavaToolchainService;
import org.jetbrains.kotlin.gradle.dsl.JvmTarget;
import org.jetbrains.kotlin.gradle.tasks.KotlinCompile;

/** Stands in for the Android plugin 9. Its task compileKotlin fails where a real build would. */
public class LibraryPlugin implements Plugin<Project> {
  @Override
  public void apply(Project project) {
    project.getPluginManager().apply("java-library");
    project.getConfigurations().create("androidTestImplementation");
    project.getExtensions().add("kotlin", new Object());
    LibraryExtension android = project.getExtensions().create("android", LibraryExtension.class);
    KotlinCompile task = project.getTasks().register("compileKotlin", KotlinCompile.class).get();
    task.getCompilerOptions().getJvmTarget().convention(JvmTarget.JVM_21);
    task.doLast(done -> check(project, android, task.getCompilerOptions().getJvmTarget().get()));
  }

  private static void check(Project project, LibraryExtension android, JvmTarget kotlin) {
    ExtensionContainer extensions = project.getExtensions();
    JavaPluginExtension java = extensions.getByType(JavaPluginExtension.class);
    extensions.getByType(JavaToolchainService.class).compilerFor(java.getToolchain()).get();
    if (!kotlin.name().equals("JVM_" + android.options.targetCompatibility)) {
      throw new GradleException("Java and Kotlin have different JVM targets");
    }
    if (android.config.rules.stream().noneMatch(rules -> project.file(rules).isFile())) {
      throw new GradleException("The module has no consumer rules");
    }
  }
}
