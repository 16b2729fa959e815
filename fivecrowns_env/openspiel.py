"""Importing this module registers the game `five_crowns` with OpenSpiel."""

from fivecrowns_env.envs.openspiel.game import FiveCrownsGame, FiveCrownsState

__all__ = ["FiveCrownsGame", "FiveCrownsState"]
