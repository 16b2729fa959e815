"""Solve a small game exactly, and find the best response to any agent in it.

A player's past cards all lie in the pile or in a known hand. So the public moves and the present
hand are all that a best response needs. The code here walks the tree of public moves once, and
carries a *weight* for each hand that each seat may hold. A weight counts the orders in which the
hand's cards can have come, each times the chance that the seat then played as it did.

Arrays are described by their axes. A `node` is the start of one turn, and a `pick` is `DRAW` or
`TAKE`. A `hand` is one between turns, and a `full hand` also has the card that was picked up. A
`kind` is one of the pack's different cards, and a `slot` is one of a full hand's discards.
"""
