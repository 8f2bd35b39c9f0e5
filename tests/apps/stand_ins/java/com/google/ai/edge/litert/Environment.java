package com.google.ai.edge.litert;

import java.util.Set;

/** Stands in for the binding's class of this name, with a subset of its members. */
public final class Environment implements AutoCloseable {
  /** What a test makes the device's GPU do: "missing", "refuses" or "works". */
  public static String standInGpu = "missing";

  public static Environment create() {
    return new Environment();
  }

  public Set<Accelerator> getAvailableAccelerators() {
    boolean hasGpu = !standInGpu.equals("missing");
    return hasGpu ? Set.of(Accelerator.CPU, Accelerator.GPU) : Set.of(Accelerator.CPU);
  }

  @Override
  public void close() {}
}
