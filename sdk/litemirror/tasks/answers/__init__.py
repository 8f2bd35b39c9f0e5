"""A file for each type of answer, with its text, its JSON, its drawing, and when two agree.

Coordinates are in the upright photo's pixels.
"""
