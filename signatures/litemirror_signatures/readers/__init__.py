"""A reader for each format other than TFLite."""
