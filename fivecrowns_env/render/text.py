"""A seat's view as text."""

from collections.abc import Collection, Iterable, Sequence

from fivecrowns_env.cards import RANK_CODES, Card
from fivecrowns_env.results import Event, RoundResult, seat_names
from fivecrowns_env.rules import Rules
from fivecrowns_env.scoring import Layout, best_discard, lay_out
from fivecrowns_env.seat_state import SeatState


def cards_text(cards: Iterable[Card], wild: int) -> str:
    """Codes, with each wild in round brackets."""
    return " ".join(f"({card})" if card.is_wild(wild) else card for card in cards)


def layout_text(layout: Layout, wild: int) -> str:
    """Melds in square brackets, then the loose cards."""
    groups = [f"[{cards_text(meld, wild)}]" for meld in layout.melds]
    return " ".join([*groups, cards_text(layout.loose, wild)]).strip()


def hand_layout(view: SeatState) -> Layout:
    """After a pick-up, the card that it is cheapest to be without lies last, and costs nothing."""
    if len(view.hand) <= view.wild:
        return lay_out([card.number for card in view.hand], view.wild, view.rules)
    spare, kept = best_discard(view.hand, view.wild, view.rules)
    return Layout(kept.points, kept.melds, (*kept.loose, spare))


def points_text(view: SeatState) -> str:
    after = " at the least, after a discard" * (len(view.hand) > view.wild)
    return f"{hand_layout(view).points} points{after}"


def is_false_declaration(event: Event, went_out: int | None) -> bool:
    """For a seat's latest move. One that has gone out makes no more."""
    return event.kind == "declare" and event.seat != went_out


def false_declaration_text(rules: Rules) -> str:
    cost = rules.false_declare_points
    return f"That declaration is false: it costs {cost} points, and shows the hand."


def round_title(round_index: int, wild: int, rounds: int) -> str:
    name = f"Round {round_index + 1} of {rounds}" if round_index < rounds else "Tie-break"
    return f"{name}, {RANK_CODES[wild - 1]}s wild"


def view_text(view: SeatState, names: Sequence[str] | None = None) -> str:
    names = names or seat_names(view.players)
    wild, layout = view.wild, hand_layout(view)
    top = cards_text(view.discards[-1:], wild) or "none"
    lines = [
        round_title(view.round, wild, len(view.rules.rounds)),
        f"Stock: {view.stock_size} cards. Top discard: {top}",
    ]
    for seat, name in enumerate(names):
        notes = [f"total {view.totals[seat]}"]
        if seat == view.went_out:
            notes.append("went out")
        if penalty := view._penalties[seat]:
            notes.append(f"+{penalty} for declaring falsely")
        if seat != view.seat and view.known[seat]:
            notes.append(f"holds {cards_text(view.known[seat], wild)}")
        lines.append(f"  {name}: {', '.join(notes)}")
    lines.append(f"Hand of {names[view.seat]}: {layout_text(layout, wild)} = {points_text(view)}")
    if view.over:
        lines.append("The game is over.")
    else:
        warning = " Last turn!" if view.went_out is not None else ""
        lines.append(f"Next: {names[view.player]} to {view.phase}.{warning}")
    return "\n".join(lines)


def event_text(event: Event) -> str:
    return f"{event.kind} {event.card}" if event.card else event.kind


def result_text(result: RoundResult, names: Sequence[str]) -> str:
    out = "Nobody" if result.went_out is None else names[result.went_out]
    lines = [f"{out} went out{' within the turn limit' * result.capped}."]
    for name, layout, points in zip(names, result.layouts, result.scores, strict=True):
        if layout.melds or layout.loose:
            penalty = points - layout.points
            note = f" ({penalty} for declaring falsely)" if penalty else ""
            lines.append(f"  {name} +{points}{note}: {layout_text(layout, result.wild)}")
    return "\n".join(lines)


def movers(names: Sequence[str], replaced: Collection[int]) -> list[str]:
    """Who really plays each seat."""
    return ["random, in the place of " * (seat in replaced) + n for seat, n in enumerate(names)]


def winners_text(
    totals: Sequence[int], winners: Sequence[int], names: Sequence[str], failed: Collection[int]
) -> str:
    names = [name + " (forfeited)" * (seat in failed) for seat, name in enumerate(names)]
    listing = ", ".join(f"{name} {total}" for name, total in zip(names, totals, strict=True))
    return f"Totals: {listing}\nWon by: {', '.join(names[seat] for seat in winners) or 'nobody'}"
