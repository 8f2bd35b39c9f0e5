"""The stored format of a golden folder: its manifest, tensors and tolerances."""
