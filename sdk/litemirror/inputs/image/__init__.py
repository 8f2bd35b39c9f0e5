"""Image inputs: photos, camera frames, videos and crops, and their preprocessing."""
