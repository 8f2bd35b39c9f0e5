"""The command ``run``: its workers, its report, its drawings and its saved results."""
