"""The rules of a game: three presets, and the fields that house rules may change."""

import dataclasses
import functools
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from itertools import islice
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from fivecrowns_env._core import state
from fivecrowns_env._util.checks import brief, one_of, unknown, whole_number
from fivecrowns_env._util.files import PathLike, read_toml
from fivecrowns_env.cards import Card, cards_from
from fivecrowns_env.errors import CardError, RulesError

MAX_POINTS = 1000
MAX_TURNS = 10_000
TIE_BREAK_CARDS, MAX_TIE_BREAKS = state.TIE_BREAK_CARDS, state.MAX_TIE_BREAKS
_FROM_PRESET: Any = None


class _Preset(NamedTuple):
    suits: int
    lowest_rank: int
    court_points: tuple[int, int, int]
    fields: dict[str, Any]


_THREE_THIRTEEN = {"flush": True, "max_wilds": 1, "all_wild": False, "last_turn": False}
PRESETS = {
    "five-crowns": _Preset(5, 3, (11, 12, 13), {}),
    "three-thirteen": _Preset(
        4, 1, (10, 10, 10), {"jokers": 0, "wild_points": 15, **_THREE_THIRTEEN}
    ),
    "three-thirteen-classic": _Preset(
        4, 1, (10, 10, 10), {"decks": "auto", "jokers": 0, "wild_points": "face"}
    ),
}
# For each numeric field: its least and greatest value, and the word that it takes instead.
_LIMITS = {
    "decks": (1, state.MAX_DECKS, "auto"),
    "jokers": (0, state.MAX_JOKERS, None),
    "max_wilds": (0, state.MAX_HAND, "any"),
    "wild_points": (0, MAX_POINTS, "face"),
    "joker_points": (0, MAX_POINTS, None),
    "false_declare_points": (0, MAX_POINTS, None),
    "max_turns": (1, MAX_TURNS, None),
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Rules:
    """A checked, frozen set of rules. Points for a card or a penalty run from 0 to 1000."""

    name: str = "five-crowns"  # the preset that gives the suits and ranks
    decks: int | Literal["auto"] = 2  # from 1 to 3, where "auto" is one for every two players
    jokers: int = 3  # the jokers in each deck, up to 10
    rounds: tuple[int, ...] = tuple(range(3, 14))  # up to 100 hand sizes, each from 3 to 13
    flush: bool = False  # whether any three or more cards of one suit make a meld
    max_wilds: int | Literal["any"] = "any"  # the most wilds in a meld, or "any"
    all_wild: bool = True  # whether wilds alone make a meld, whatever `max_wilds` says
    last_turn: bool = True  # whether the others play once more after someone goes out
    wild_points: int | Literal["face"] = 20  # for the wild rank, or "face" for its usual cost
    joker_points: int = 50  # for a loose joker
    declare: Literal["auto", "manual"] = "auto"  # with "manual", only a declaration goes out
    false_declare_points: int = 20  # for declaring with loose cards
    tie_break: bool = False  # whether those who tie for the win play extra rounds
    max_turns: int = 50  # the most turns for each player in a round, up to 10,000
    court_points: tuple[int, ...] = _FROM_PRESET  # for J, Q and K

    def __post_init__(self) -> None:
        one_of("preset", self.name, PRESETS, RulesError)
        one_of("declare setting", self.declare, ("auto", "manual"), RulesError)
        for field, (low, high, word) in _LIMITS.items():
            value = getattr(self, field)
            if not (isinstance(value, str) and value == word):
                label = f"{field}, unless it is {word!r}," if word else field
                object.__setattr__(self, field, whole_number(label, value, low, high, RulesError))
        for field in ("flush", "all_wild", "last_turn", "tie_break"):
            if not isinstance(value := getattr(self, field), bool):
                raise RulesError(f"{field} must be true or false, not {brief(value)}")
        object.__setattr__(self, "rounds", _checked_rounds(self.rounds))
        courts = self.court_points
        courts = PRESETS[self.name].court_points if courts is _FROM_PRESET else courts
        object.__setattr__(self, "court_points", _checked_court_points(courts))

    def __setstate__(self, fields: dict[str, Any]) -> None:
        """A rule that is newer than the pickle gets its default."""
        vars(self).update(fields if len(fields) > len(RULE_FIELDS) else vars(Rules(**fields)))

    @classmethod
    def preset(cls, name: str = "five-crowns", /, **changes: Any) -> "Rules":
        """A preset, with any fields changed: `Rules.preset("five-crowns", rounds=[3, 4])`."""
        preset = PRESETS[one_of("preset", name, PRESETS, RulesError)]
        for field in changes:
            one_of("rule", field, RULE_FIELDS, RulesError)
        return cls(name=name, **(preset.fields | changes))

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Rules":
        """Rules from a `preset` key and any changed fields: the reverse of `to_dict`."""
        for field in fields:
            one_of("rule", field, ("preset", *RULE_FIELDS), RulesError)
        changes = dict(fields)
        return cls.preset(changes.pop("preset", "five-crowns"), **changes)

    @classmethod
    def load(cls, path: PathLike, preset: str = "five-crowns") -> "Rules":
        """Read a TOML file with the keys of `from_dict`, at the top or under `[rules]`."""
        fields = read_toml(path)
        check_config_version(fields, path)
        if list(fields) == ["rules"] and isinstance(fields["rules"], dict):
            fields = fields["rules"]
        try:
            return cls.from_dict({"preset": preset} | fields)
        except RulesError as error:
            raise RulesError(f"{path}: {error}") from None

    def to_dict(self) -> dict[str, Any]:
        fields = {field: getattr(self, field) for field in RULE_FIELDS}
        lists = {field: list(value) for field, value in fields.items() if isinstance(value, tuple)}
        return {"preset": self.name, **fields, **lists}

    @property
    def action_count(self) -> int:
        """The size of the action space: 68, or 134 with manual declaring."""
        return state.ACTIONS if self.declare == "manual" else state.DECLARE

    def pack(self, players: int | None = None) -> tuple[Card, ...]:
        """Every card in the pack for this many players, or for scoring a lone hand."""
        decks = self.decks
        if decks == "auto":
            decks = state.MAX_DECKS if players is None else min((players + 1) // 2, state.MAX_DECKS)
        preset = PRESETS[self.name]
        plain = range(state.SUITS * (preset.lowest_rank - 1), state.JOKER)
        deck = [card for card in plain if card % state.SUITS < preset.suits]
        return cards_from(sorted((deck + [state.JOKER] * self.jokers) * decks))


RULE_FIELDS = tuple(field.name for field in dataclasses.fields(Rules) if field.name != "name")
RulesLike: TypeAlias = Rules | PathLike | Mapping[str, Any]


def check_config_version(fields: dict[str, Any], path: PathLike) -> None:
    """Take the optional `version` key out of a TOML file's fields."""
    if (version := fields.pop("version", 1)) != 1:
        raise RulesError(f"{path} has version {brief(version)}; this release reads version 1")


def _checked_rounds(rounds: object) -> tuple[int, ...]:
    if isinstance(rounds, str | Mapping) or not isinstance(rounds, Iterable):
        raise RulesError(f"rounds must be a list such as [3, 4, 5], not {brief(rounds)}")
    sizes = list(islice(rounds, state.MAX_ROUNDS + 1))
    if not 1 <= len(sizes) <= state.MAX_ROUNDS:
        raise RulesError(f"rounds must list from 1 to {state.MAX_ROUNDS} rounds")
    return tuple(whole_number("each of rounds", size, 3, 13, RulesError) for size in sizes)


def _checked_court_points(points: object) -> tuple[int, ...]:
    is_list = isinstance(points, Iterable) and not isinstance(points, str | Mapping | Set)
    values = list(islice(points, 4)) if is_list else []  # type: ignore[call-overload]
    if len(values) != 3:
        raise RulesError(
            "court_points must list the points for J, Q and K, such as [11, 12, 13], "
            f"not {brief(points)}"
        )
    return tuple(whole_number("each of court_points", v, 0, MAX_POINTS, RulesError) for v in values)


_plain_preset = functools.cache(Rules.preset)


def as_rules(rules: RulesLike, preset: str = "five-crowns") -> Rules:
    """Rules from themselves, a preset's name, or a mapping or TOML file that changes `preset`."""
    if isinstance(rules, Rules):
        return rules
    if isinstance(rules, str) and rules in PRESETS:
        return _plain_preset(rules)
    if isinstance(rules, Mapping):
        return Rules.from_dict({"preset": preset, **rules})
    is_file = isinstance(rules, str) and (rules.lower().endswith(".toml") or os.path.isfile(rules))
    if is_file or isinstance(rules, os.PathLike):
        return Rules.load(rules, preset)
    raise RulesError(unknown("preset", rules, PRESETS))


def checked_players(rules: Rules, players: object) -> int:
    count = whole_number("players", players, 2, state.MAX_PLAYERS, RulesError)
    packed_rules(rules, count)
    return count


@functools.lru_cache(maxsize=256)
def packed_rules(rules: Rules, players: int | None) -> np.ndarray:
    """The rules as compiled code reads them, for a table or (with None) for a lone hand."""
    pack = [card.number for card in rules.pack(players)]
    if players and players * max(rules.rounds) + 1 >= len(pack):
        raise RulesError(
            f"too many players for the pack: {players} hands of {max(rules.rounds)} cards and a "
            f"discard leave no stock from {len(pack)} cards. Add decks or seat fewer players."
        )
    preset = PRESETS[rules.name]
    packed = np.zeros(1, state.RULES)
    for field in ("flush", "all_wild", "last_turn", "tie_break", "max_turns"):
        packed[field] = getattr(rules, field)
    packed["players"] = players or 1
    packed["suits"], packed["lowest_rank"] = preset.suits, preset.lowest_rank
    packed["manual"] = rules.declare == "manual"
    packed["max_wilds"] = state.MAX_HAND if rules.max_wilds == "any" else rules.max_wilds
    packed["wild_points"] = state.FACE_VALUE if rules.wild_points == "face" else rules.wild_points
    packed["joker_points"] = rules.joker_points
    packed["false_declare_points"] = rules.false_declare_points
    packed["round_count"], packed["pack_size"] = len(rules.rounds), len(pack)
    packed["rounds"][0, : len(rules.rounds)] = rules.rounds
    packed["rank_points"] = [*range(11), *rules.court_points]
    packed["copies"] = np.bincount(pack, minlength=state.CARDS)
    packed["pack"][0, : len(pack)] = pack
    return packed


def check_supply(cards: Iterable[Card], rules: Rules, players: int | None) -> None:
    """Refuse cards that the pack does not hold, or not that often."""
    copies = packed_rules(rules, players)["copies"][0]
    for card, count in Counter(cards).items():
        if not (held := copies[card.number]):
            raise CardError(f"{card} is not in the {rules.name} pack")
        if count > held:
            raise CardError(f"{count} copies of {card}, but the pack holds only {held}")
