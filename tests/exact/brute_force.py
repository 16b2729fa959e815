"""Best responses and margins over every deal, by `fc.Game` alone, to check the exact solver.

Nothing here is shared with the solver. Every history is a node of its own, and a best response
remembers every view that it has had. A *policy* maps a view to a probability for each action.
"""

import functools
import itertools
import math
import random
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

import fivecrowns_env as fc

DRAW = fc.action("draw")


@dataclass(eq=False, slots=True)
class Node:
    """A point of one game.

    Attributes:
        branches: The next node by each action, or by each outcome of chance.
        chances: The probability of each outcome, if chance moves here.
        seat: The seat that moves here, if any.
        view: The number of that seat's view.
        memory: The numbers of all the views that it has had, this one included.
        margin: Seat 0's margin, if the game is over.
    """

    branches: dict
    chances: dict | None = None
    seat: int | None = None
    view: int | None = None
    memory: tuple = ()
    margin: int = 0


def hands_from(pack, size):
    """Yield each hand that can be dealt from a Counter of cards, with its probability."""
    for hand in itertools.combinations_with_replacement(sorted(pack), size):
        ways = math.prod(math.comb(pack[card], count) for card, count in Counter(hand).items())
        if ways:
            yield hand, ways / math.comb(pack.total(), size)


def deals_from(pack, size):
    """Yield each stack that deals two hands and turns a card up, with its probability."""
    for first, first_chance in hands_from(pack, size):
        rest = pack - Counter(first)
        for second, second_chance in hands_from(rest, size):
            dealt = tuple(card for lap in zip(first, second, strict=True) for card in lap)
            for turned, turned_chance in hands_from(rest - Counter(second), 1):
                yield dealt + turned, first_chance * second_chance * turned_chance


class BruteForce:
    """The whole tree of one round at two seats. `views` has every view of a seat to move."""

    def __init__(self, rules):
        self.rules = rules
        self._pack = Counter(rules.pack(2))
        self._view_numbers = {}
        chances = dict(deals_from(self._pack, rules.rounds[0]))
        deals = {
            stack: self._node(fc.Game(rules, stack=stack), stack, ((), ())) for stack in chances
        }
        self._root = Node(deals, chances)
        self.views = list(self._view_numbers)

    def _node(self, game, stack, memories):
        """Build the tree below a game whose `stack` holds just the cards that have come so far."""
        if game.over:
            return Node({}, margin=game.totals[1] - game.totals[0])
        seat, view = game.player, game.view()
        number = self._view_numbers.setdefault(view, len(self._view_numbers))
        memories = list(memories)
        memories[seat] += (number,)
        branches = {}
        for action in view.legal_actions:
            if action == DRAW:
                branches[action] = self._draw(game, stack, memories)
            else:
                after = game.clone()
                after.apply(action)
                branches[action] = self._node(after, stack, memories)
        return Node(branches, seat=seat, view=number, memory=memories[seat])

    def _draw(self, game, stack, memories):
        """Build the node of a draw, by playing the game again with each card next in the stack."""
        chances = dict(hands_from(self._pack - Counter(stack), 1))
        branches = {}
        for drawn in chances:
            after = fc.Game(self.rules, stack=stack + drawn)
            for action in (*game.actions, DRAW):
                after.apply(action)
            branches[drawn] = self._node(after, stack + drawn, memories)
        return Node(branches, chances)

    def _odds_by(self, policies):
        """Make a function that gives the probability of each branch of a node."""

        @functools.cache
        def odds_in(seat, number):
            return policies[seat](self.views[number]).tolist()

        return lambda node: node.chances or odds_in(node.seat, node.view)

    def margin(self, first, second):
        """Give seat 0's expected margin, with these policies in seats 0 and 1."""
        odds_at = self._odds_by([first, second])

        def value(node):
            if not node.branches:
                return node.margin
            odds = odds_at(node)
            return sum(odds[key] * value(after) for key, after in node.branches.items())

        return value(self._root)

    def best_margin(self, policy, seat):
        """Give the margin that a best response in this seat wins from a policy in the other."""
        return self._respond(policy, seat)[0]

    def first_turn_response(self, policy, seat):
        """Give a best response as a policy, where no seat has a second turn to remember for."""
        _, actions = self._respond(policy, seat)
        by_view = {self.views[memory[-1]]: action for memory, action in actions.items()}
        return lambda view: always(by_view[view], view)

    def _respond(self, policy, seat):
        """Give a best response's margin, and its action for each memory."""
        odds_at = self._odds_by([policy, policy])
        alike = defaultdict(list)  # the nodes that the seat cannot tell apart, with their weights

        def gather(node, weight):
            if node.seat == seat:
                alike[node.memory].append((node, weight))
            for key, after in node.branches.items():
                gather(after, weight if node.seat == seat else weight * odds_at(node)[key])

        @functools.cache
        def best_action(memory):
            def worth(action):
                return sum(weight * value(node.branches[action]) for node, weight in alike[memory])

            return max(self.views[memory[-1]].legal_actions, key=worth)

        @functools.cache
        def value(node):
            if not node.branches:
                return node.margin if seat == 0 else -node.margin
            if node.seat == seat:
                return value(node.branches[best_action(node.memory)])
            odds = odds_at(node)
            return sum(odds[key] * value(after) for key, after in node.branches.items())

        gather(self._root, 1.0)
        return value(self._root), {memory: best_action(memory) for memory in alike}


def uniform(view):
    """The policy of `random`."""
    mask = fc.action_mask(view)
    return mask / mask.sum()


def quirky(view):
    """A policy that changes with the card just drawn and with the history, and never plays well.

    It shuns some legal actions altogether. Its probabilities are exact in float32.
    """
    dice = random.Random(repr((view.hand, view.drawn, view.discards, view.history)))
    odds = np.zeros(view.rules.action_count)
    for share in (0.625, 0.25, 0.125):
        odds[dice.choice(view.legal_actions)] += share
    return odds


def always(action, view):
    """Give the probabilities that play one action for certain."""
    odds = np.zeros(view.rules.action_count)
    odds[action] = 1
    return odds


def policy_of(agent):
    """Make the policy of an agent that never mixes its moves."""
    return lambda view: always(agent.act(view), view)
