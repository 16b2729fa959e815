"""`benchmark`."""


def benchmark() -> None:
    """Being written."""
