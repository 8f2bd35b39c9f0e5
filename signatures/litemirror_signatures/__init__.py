"""What a model declares: plain values, and the readers that need no engine.

Programs import ``litemirror``, which re-exports the public names of this package.
"""
