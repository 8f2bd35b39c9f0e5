"""Reading task files, and what stands for one: a packed task, or a MediaPipe bundle."""
