package org.jetbrains.kotlin.gradle.tasks;

import org.gradle.api.DefaultTask;
import org.gradle.api.provider.Property;
import org.gradle.api.tasks.Input;
import org.gradle.api.tasks.Nested;
import org.jetbrains.kotlin.gradle.dsl.JvmTarget;

/** Stands in for the Kotlin plugin's task of this name. It compiles nothing. */
public abstract class KotlinCompile extends DefaultTask {
  public interface Options {
    @Input
    Property<JvmTarget> getJvmTarget();
  }

  @Nested
  public abstract Options getCompilerOptions();
}
