"""The kinds of mistake, in the game's words. Every review, report and check names these.

A mistake is of the kind of its first reason, so a kind's advice is true of the moves under it.
"""

from typing import NamedTuple


class Kind(NamedTuple):
    """A kind of mistake: its name in plain words, and how to avoid it."""

    title: str
    advice: str


KINDS = {
    "false_declare": Kind(
        "Declared falsely", "Declare only when the cards that you keep leave no points."
    ),
    "last_turn": Kind(
        "Misplayed the last turn",
        "On your last turn, pairs are worth nothing and a loose wild is costly. Take the discard "
        "if it beats the average draw, and throw whatever leaves the fewest points.",
    ),
    "missed_out": Kind(
        "Did not go out",
        "When a discard leaves no points, make it, and declare if the rules ask for that.",
    ),
    "missed_take": Kind(
        "Passed over a good discard",
        "Take the discard if it is wild or puts you out, and nearly always if it melds cards that "
        "were loose. Look for melds that it makes with the help of your wilds too.",
    ),
    "missed_pair": Kind(
        "Passed over a pair",
        "A discard need not meld to be worth taking. One that makes a pair or two cards of a run "
        "is sure progress, above all when it replaces a higher card.",
    ),
    "missed_swap": Kind(
        "Passed over a sure saving",
        "A low discard in the place of a high loose card saves points for certain. That can beat "
        "a draw when few cards would help you, or when the round may soon end.",
    ),
    "bad_take": Kind(
        "Took a weak discard",
        "A take gives up a draw, which may bring a wild or complete a meld. Saving a few points "
        "seldom makes up for that.",
    ),
    "took_for_pair": Kind(
        "Took a discard for a pair",
        "A pair is not yet a meld. When many draws would improve your hand at once, a draw is "
        "worth more than one more pair.",
    ),
    "small_meld": Kind(
        "Took a card that melds but gains little",
        "A card that fits a meld still costs your draw. Count the cards that it leaves loose, and "
        "draw if many cards would do more for those.",
    ),
    "threw_wild": Kind(
        "Threw a wild card",
        "Keep wild cards until your last turn, even loose ones, since each completes any pair.",
    ),
    "spent_wilds": Kind(
        "Spent wilds on one card",
        "Two wilds around a lone card hide its points, but each of them could complete a pair. "
        "Judge your hand by its pairs, and not only by its score.",
    ),
    "broke_meld": Kind(
        "Broke up a meld",
        "Throw a loose card before one that is in a meld, even a meld that leans on a wild.",
    ),
    "broke_pair": Kind(
        "Threw a promising card",
        "Keep a pair or two cards of a run, which one more card would meld. Throw a card that "
        "has no partner, even if it is lower.",
    ),
    "weaker_pair": Kind(
        "Kept the weaker pair",
        "When you must give up a pair, count the unseen cards that would complete each, and keep "
        "the one with more. A run with a gap has the fewest.",
    ),
    "kept_high_pair": Kind(
        "Held on to a costly pair",
        "A high pair is a bet that a third card comes before anyone goes out. In a short round, "
        "or late in any round, its points can outweigh its chance.",
    ),
    "kept_points": Kind(
        "Kept costly cards",
        "Throw high loose cards first, since the round often ends before they meld.",
    ),
    "fed_opponent": Kind(
        "Fed the next player",
        "Think of what the next player can use. Cards near those that they took may meld for "
        "them, so that they go out sooner and catch you with more points. Low cards cut their own "
        "points. Ranks that they threw or passed over are safer.",
    ),
    "parting_gift": Kind(
        "Left a gift for a last turn",
        "The next player may take your last discard, so among equals throw the card that would "
        "save them the fewest points.",
    ),
    "fewer_draws": Kind(
        "Kept the hand that improves less",
        "Between discards that look alike, think what the next draw would do for each hand. A "
        "card in a meld may be spare, and another may open a second way to meld.",
    ),
    "judgement": Kind(
        "Other close calls",
        "No single feature of the hand explains these, and most cost little.",
    ),
}
