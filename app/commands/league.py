"""`league`."""


def league() -> None:
    """Being written."""
