"""A photo, a camera frame, a sound, a text or an array becomes the tensor that an input takes."""
