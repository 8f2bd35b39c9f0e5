"""How fast a model is and how good: ``benchmark``, ``profile``, ``evaluate`` and ``compare``."""
