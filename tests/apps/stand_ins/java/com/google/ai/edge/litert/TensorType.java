package com.google.ai.edge.litert;

import java.util.List;

/** Stands in for the binding's class. As there, it has no name for uint8. */
public record TensorType(ElementType elementType, Layout layout) {
  public enum ElementType { INT, FLOAT, INT8, BOOLEAN, INT64 }

  public record Layout(List<Integer> dimensions) {}
}
