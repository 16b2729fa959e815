"""A name for a league's game that lasts, since a game's number changes with the entries."""

from fivecrowns_env.eval.runs.schedule import Schedule

_LABEL_BYTES = 6


def lasting_name(label: bytes, deal: int, rotation: int) -> str:
    """Name a game by who played it, for logs, pages and files alike.

    Args:
        label: The label of the game's line-up, from `Schedule.label`.
        deal: The deal's number.
        rotation: The rotation of the seats.

    Returns:
        A name such as `3f2a91c07b1e-4-1`, which says nothing of the players or the cards.
    """
    return f"{label[:_LABEL_BYTES].hex()}-{deal}-{rotation}"


def game_name(schedule: Schedule, game: int) -> str:
    """Find the lasting name of a numbered game.

    Args:
        schedule: The schedule that numbers the game.
        game: The game's number.

    Returns:
        The name, as `lasting_name` gives it.
    """
    deal, lineup, rotation = schedule.place_of(game)
    return lasting_name(schedule.label(lineup), deal, rotation)
