"""Where a setting's value can come from, and which of those are guesses."""

import enum


class Origin(enum.Enum):
    """The surest comes first. The values are those of task files."""

    USER = "user"
    ACCEPTED = "accepted"
    FILE = "model"
    DATA = "data"
    BESIDE = "beside"
    GRAPH = "graph"
    EVIDENCE = "evidence"
    FAMILY = "family"
    CONVENTION = "convention"
    DEFAULT = "default"
    UNKNOWN = "unknown"

    @property
    def is_guess(self) -> bool:
        """Whether nothing may be written for an app while a setting has this origin."""
        return self in (Origin.EVIDENCE, Origin.CONVENTION, Origin.UNKNOWN)

    @property
    def words(self) -> str:
        """The heading under which ``litemirror task`` lists such settings."""
        return _WORDS[self]

    def is_surer_than(self, other: "Origin") -> bool:
        ranking = list(Origin)
        return ranking.index(self) < ranking.index(other)


_WORDS = {
    Origin.USER: "set by you",
    Origin.ACCEPTED: "guessed, and accepted by you",
    Origin.FILE: "from the model's file",
    Origin.DATA: "found on labelled data",
    Origin.BESIDE: "from a file beside the model",
    Origin.GRAPH: "from the graph",
    Origin.EVIDENCE: "guessed from evidence",
    Origin.FAMILY: "from its family",
    Origin.CONVENTION: "guessed by convention",
    Origin.DEFAULT: "by default",
    Origin.UNKNOWN: "unknown, with placeholders",
}
