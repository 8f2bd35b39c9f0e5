package com.google.ai.edge.litert;

/** Stands in for the binding's class of this name, with a subset of its members. */
public record TensorBufferRequirements(int bufferSize) {}
