package com.google.ai.edge.litert;

/** Stands in for the binding's class of this name, with a subset of its members. */
public final class LiteRtException extends RuntimeException {
  LiteRtException(String message) {
    super(message);
  }
}
