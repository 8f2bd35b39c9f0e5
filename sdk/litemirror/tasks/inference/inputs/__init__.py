"""Settling an input's recipe, with a file for each kind that a model can tell of."""
