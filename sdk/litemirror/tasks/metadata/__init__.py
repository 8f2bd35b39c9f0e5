"""``annotate``: a task in the terms of standard TFLite metadata, packed into its model."""
