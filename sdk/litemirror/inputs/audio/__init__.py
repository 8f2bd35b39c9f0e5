"""Audio inputs: reading samples, cutting them into windows, and computing features."""
