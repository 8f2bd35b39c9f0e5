package com.google.ai.edge.litert;

/** Stands in for the binding's class of this name, with a subset of its members. */
public enum Accelerator {
  NONE,
  CPU,
  GPU,
  NPU
}
