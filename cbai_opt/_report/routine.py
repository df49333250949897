"""The mark of a note that a short report leaves out."""


class Routine(str):
    """A note that only restates what the user gave, or what was counted. Any other may call for a change."""
