package org.jetbrains.kotlin.gradle.dsl;

/** Stands in for the Kotlin plugin's enum of this name. */
public enum JvmTarget { JVM_17, JVM_21 }
