package org.tensorflow.lite;

/** Stands in for the binding's enum of this name. */
public enum DataType {
  FLOAT32,
  INT32,
  UINT8,
  INT64,
  STRING,
  BOOL,
  INT16,
  INT8
}
