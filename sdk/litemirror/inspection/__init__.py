"""What a model's file tells without running it: ``describe``, ``check`` and ``diff``."""
