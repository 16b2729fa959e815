"""The errors that bad input raises."""


class FiveCrownsError(ValueError):
    """Raised for input that the library cannot use. The message names the cause.

    It is a `ValueError`, and the base class of the library's other errors.
    """


class CardError(FiveCrownsError):
    """Raised for an unknown card or wild rank, or a hand that the pack cannot supply."""


class RulesError(FiveCrownsError):
    """Raised for an unknown or impossible rule, or a number of players that cannot play."""


class IllegalAction(FiveCrownsError):
    """Raised for an action that is unknown or may not be played now. The game is unchanged."""


class FileError(FiveCrownsError):
    """Raised for a config, record, model or result folder that cannot be read or written."""


class AgentError(FiveCrownsError):
    """Raised for an agent that cannot be made, or cannot play."""
