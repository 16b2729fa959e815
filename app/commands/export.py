"""`export`."""


def export() -> None:
    """Being written."""
