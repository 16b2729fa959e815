"""The errors that bad input raises."""


class FiveCrownsError(ValueError):
    """Input that the library cannot use. The message names the cause."""


class CardError(FiveCrownsError):
    """An unknown card, or a hand that the pack cannot supply."""


class RulesError(FiveCrownsError):
    """An impossible rule, or a table that the pack cannot serve."""


class IllegalAction(FiveCrownsError):
    """An action that may not be played now. The game is unchanged."""


class FileError(FiveCrownsError):
    """A config, record, model or result folder that cannot be used."""


class AgentError(FiveCrownsError):
    """An agent that cannot be made, or cannot play."""
