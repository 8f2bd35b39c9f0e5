"""The ``.tflite`` format: its schema, its metadata and the releases that load it."""
