"""A photo, a camera frame, audio, a text or an array becomes the tensor that an input takes."""
