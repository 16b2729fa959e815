"""`tune`."""


def tune() -> None:
    """Being written."""
