"""The rules of a game: four presets, and the fields that house rules may change."""

import dataclasses
import functools
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

import numpy as np
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictBool,
    StrictInt,
    TypeAdapter,
    ValidationError,
)

from fivecrowns_env._core import state
from fivecrowns_env._util.checks import brief, one_of, unknown, whole_number
from fivecrowns_env._util.files import PathLike, read_toml
from fivecrowns_env.cards import RANK_CODES, SUIT_CODES, Card, cards_from
from fivecrowns_env.errors import CardError, RulesError

MAX_POINTS = 1000
MAX_TURNS = 10_000
TIE_BREAK_CARDS, MAX_TIE_BREAKS = state.TIE_BREAK_CARDS, state.MAX_TIE_BREAKS
_FROM_PRESET: Any = None


class _Preset(NamedTuple):
    suits: int
    ranks: tuple[int, int]
    court_points: tuple[int, int, int]
    fields: dict[str, Any]
    cut_from: str | None = None  # the full game, if this is a small one


_THREE_THIRTEEN = {"flush": True, "max_wilds": 1, "all_wild": False, "last_turn": False}
_TINY = {"decks": 3, "jokers": 0, "rounds": (3,), "max_turns": 2, "last_turn": False}
PRESETS = {
    "five-crowns": _Preset(5, (3, 13), (11, 12, 13), {}),
    "three-thirteen": _Preset(
        4, (1, 13), (10, 10, 10), {"jokers": 0, "wild_points": 15, **_THREE_THIRTEEN}
    ),
    "three-thirteen-classic": _Preset(
        4, (1, 13), (10, 10, 10), {"decks": "auto", "jokers": 0, "wild_points": "face"}
    ),
    "tiny": _Preset(1, (3, 9), (11, 12, 13), _TINY, cut_from="five-crowns"),
}
# The presets that have shipped weights of their own.
FULL_GAMES = tuple(name for name, preset in PRESETS.items() if preset.cut_from is None)


def _from_numpy(value: object) -> object:
    """Turn a NumPy number into Python's, since strict checks take no other."""
    if isinstance(value, np.integer | np.ndarray):
        return value.tolist()
    return value


def _in_order(values: object) -> object:
    """Refuse a set, whose order would decide which value belongs to which card."""
    if isinstance(values, Set):
        raise ValueError("a set has no order")
    return values


def _bounded(rounds: object) -> object:
    """Cut a huge range to one round too many, since pydantic would make room for all of it."""
    if isinstance(rounds, range):
        return rounds[: state.MAX_ROUNDS + 1]
    return rounds


def _rising(ranks: tuple[int, int]) -> tuple[int, int]:
    """Refuse a lowest rank that is above the highest."""
    lowest, highest = ranks
    if lowest > highest:
        raise ValueError("the lowest rank comes first")
    return ranks


_Whole = Annotated[StrictInt, BeforeValidator(_from_numpy)]
_Points = Annotated[_Whole, Field(ge=0, le=MAX_POINTS)]
_HandSize = Annotated[_Whole, Field(ge=3, le=13)]
_Rank = Annotated[_Whole, Field(ge=1, le=state.KING)]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Rules:
    """A checked, frozen set of rules.

    Make one with `Rules.preset`, `Rules.from_dict` or `Rules.load`. Each rule is an attribute, such
    as `rules.rounds`, and `rules.name` is the preset that the rules start from. The manual's
    reference (docs/reference.md) describes every rule under "Rules".

    Raises:
        RulesError: If a rule has a value that its description does not allow.

    Examples:
        >>> rules = fc.Rules.preset("five-crowns", rounds=[3, 4, 5])
        >>> rules.changes()
        {'rounds': [3, 4, 5]}
    """

    name: Annotated[str, "The preset that these rules start from."] = "five-crowns"
    decks: Annotated[
        Annotated[_Whole, Field(ge=1, le=state.MAX_DECKS)] | Literal["auto"],
        'The number of decks, from 1 to 3, or "auto" for one to every two players, up to 3.',
    ] = 2
    jokers: Annotated[
        _Whole, Field(ge=0, le=state.MAX_JOKERS), "The jokers in each deck, from 0 to 10."
    ] = 3
    rounds: Annotated[
        tuple[_HandSize, ...],
        Field(min_length=1, max_length=state.MAX_ROUNDS),
        BeforeValidator(_bounded),
        "The cards dealt in each of 1 to 100 rounds, as a list of numbers from 3 to 13.",
    ] = tuple(range(3, 14))
    flush: Annotated[
        StrictBool, "Whether any three or more cards of one suit make a meld: true or false."
    ] = False
    max_wilds: Annotated[
        Annotated[_Whole, Field(ge=0, le=state.MAX_HAND)] | Literal["any"],
        'The most wilds in a meld, from 0 to 14, or "any".',
    ] = "any"
    all_wild: Annotated[
        StrictBool, "Whether wilds alone make a meld, whatever `max_wilds` says: true or false."
    ] = True
    last_turn: Annotated[
        StrictBool, "Whether the others play once more after someone goes out: true or false."
    ] = True
    wild_points: Annotated[
        _Points | Literal["face"],
        'The points for a loose card of the wild rank, from 0 to 1000, or "face" for its own.',
    ] = 20
    joker_points: Annotated[_Points, "The points for a loose joker, from 0 to 1000."] = 50
    declare: Annotated[
        Literal["auto", "manual"], 'With "manual" and not "auto", only a declaration goes out.'
    ] = "auto"
    false_declare_points: Annotated[
        _Points, "The points for declaring with loose cards, from 0 to 1000."
    ] = 20
    tie_break: Annotated[
        StrictBool, "Whether those who tie for the win play extra rounds: true or false."
    ] = False
    max_turns: Annotated[
        _Whole,
        Field(ge=1, le=MAX_TURNS),
        "The most turns for each player in a round, from 1 to 10,000.",
    ] = 50
    court_points: Annotated[
        tuple[_Points, _Points, _Points],
        BeforeValidator(_in_order),
        "The points for J, Q and K, as a list such as [11, 12, 13], each from 0 to 1000.",
    ] = _FROM_PRESET
    suits: Annotated[
        _Whole,
        Field(ge=1, le=state.SUITS),
        "The number of suits, from 1 to 5, taken in the order ♠ ♥ ♦ ♣ ★.",
    ] = _FROM_PRESET
    ranks: Annotated[
        tuple[_Rank, _Rank],
        BeforeValidator(_in_order),
        AfterValidator(_rising),
        "The lowest and the highest rank, as a list such as [3, 9], from 1 for A to 13 for K.",
    ] = _FROM_PRESET

    def __post_init__(self) -> None:
        one_of("preset", self.name, PRESETS, RulesError)
        one_of("declare setting", self.declare, ("auto", "manual"), RulesError)
        for field in ("court_points", "suits", "ranks"):
            if getattr(self, field) is _FROM_PRESET:
                object.__setattr__(self, field, getattr(PRESETS[self.name], field))
        for field in RULE_FIELDS:
            object.__setattr__(self, field, _checked_rule(field, getattr(self, field)))

    def __setstate__(self, fields: dict[str, Any]) -> None:
        """Load a pickle. A rule that is newer than the pickle gets its default."""
        if not fields.keys() >= set(RULE_FIELDS):
            fields = vars(Rules(**fields))
        vars(self).update(fields)

    @classmethod
    def preset(cls, name: str = "five-crowns", /, **changes: Any) -> "Rules":
        """Make the rules of a preset, with any house rules.

        Args:
            name: "five-crowns", "three-thirteen", "three-thirteen-classic" or "tiny".
            **changes: The rules that differ from the preset's, such as `rounds=[3, 4]`.

        Returns:
            The checked rules.

        Raises:
            RulesError: If the preset or a rule is unknown, or a rule has a wrong value.
        """
        preset = PRESETS[one_of("preset", name, PRESETS, RulesError)]
        for field in changes:
            one_of("rule", field, RULE_FIELDS, RulesError)
        return cls(name=name, **(preset.fields | changes))

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Rules":
        """Make rules from a dictionary, which is the reverse of `to_dict`.

        Args:
            fields: The preset's name under the key `preset`, and any rules that differ from that
                preset's. Without that key, the preset is "five-crowns".

        Returns:
            The checked rules.

        Raises:
            RulesError: If the preset or a rule is unknown, or a rule has a wrong value.
        """
        for field in fields:
            one_of("rule", field, ("preset", *RULE_FIELDS), RulesError)
        changes = dict(fields)
        return cls.preset(changes.pop("preset", "five-crowns"), **changes)

    @classmethod
    def load(cls, path: PathLike, preset: str = "five-crowns") -> "Rules":
        """Read rules from a TOML file.

        Args:
            path: A file with the keys that `from_dict` takes, at its top or under `[rules]`.
            preset: The preset to start from if the file names none.

        Returns:
            The checked rules.

        Raises:
            FileError: If the file cannot be read as TOML.
            RulesError: If the preset or a rule is unknown, or a rule has a wrong value.
        """
        fields = read_toml(path)
        check_config_version(fields, path)
        if list(fields) == ["rules"] and isinstance(fields["rules"], dict):
            fields = fields["rules"]
        try:
            return cls.from_dict({"preset": preset} | fields)
        except RulesError as error:
            raise RulesError(f"{path}: {error}") from None

    def to_dict(self) -> dict[str, Any]:
        """Return the rules as a dictionary that JSON can hold, and that `from_dict` reads.

        A full game's own `suits` and `ranks` are left out, so that its records, its digests and its
        messages to bots are the same in every release.

        Returns:
            The preset's name under the key `preset`, and each rule under its own name.
        """
        fields = {field: self._listed(field) for field in RULE_FIELDS}
        if _has_full_pack(self):
            del fields["suits"], fields["ranks"]
        return {"preset": self.name, **fields}

    def changes(self) -> dict[str, Any]:
        """List the house rules, which are the rules that differ from the preset's.

        Returns:
            Each changed rule's value by its name, with lists in the place of tuples.
        """
        plain = Rules.preset(self.name)
        changed = [field for field in RULE_FIELDS if getattr(self, field) != getattr(plain, field)]
        return {field: self._listed(field) for field in changed}

    def _listed(self, field: str) -> Any:
        """Return a rule's value, with a list in place of a tuple."""
        value = getattr(self, field)
        return list(value) if isinstance(value, tuple) else value

    @property
    def full_game(self) -> str:
        """The name of the preset whose shipped networks play these rules.

        It is the rules' own preset, except that "tiny" uses the networks of "five-crowns".
        """
        return PRESETS[self.name].cut_from or self.name

    @property
    def action_count(self) -> int:
        """The size of the action space: 68, or 134 with manual declaring."""
        return state.ACTIONS if self.declare == "manual" else state.DECLARE

    def pack(self, players: int | None = None) -> tuple[Card, ...]:
        """List every card in the pack.

        Args:
            players: The number of seats, which matters only if `decks` is "auto". None then gives
                three decks, which is the pack against which a lone hand is checked.

        Returns:
            The cards, sorted by number. A card appears as often as the pack holds it.
        """
        decks = self.decks
        if decks == "auto":
            decks = state.MAX_DECKS if players is None else min((players + 1) // 2, state.MAX_DECKS)
        lowest, highest = self.ranks
        plain = range(state.SUITS * (lowest - 1), state.SUITS * highest)
        deck = [card for card in plain if card % state.SUITS < self.suits]
        return cards_from(sorted((deck + [state.JOKER] * self.jokers) * decks))


RULE_FIELDS = tuple(field.name for field in dataclasses.fields(Rules) if field.name != "name")
RulesLike: TypeAlias = Rules | PathLike | Mapping[str, Any]


def _has_full_pack(rules: Rules) -> bool:
    """Whether the rules are a full game's, with its own suits and ranks."""
    preset = PRESETS[rules.name]
    return rules.name in FULL_GAMES and (rules.suits, rules.ranks) == (preset.suits, preset.ranks)


def check_config_version(fields: dict[str, Any], path: PathLike) -> None:
    """Take the optional `version` key out of a TOML file's fields."""
    if (version := fields.pop("version", 1)) != 1:
        raise RulesError(f"{path} has version {brief(version)}; this release reads version 1")


def rule_description(field: str) -> str:
    """Return the sentence that says what a field of `Rules` means, and which values it takes."""
    return Rules.__annotations__[field].__metadata__[-1]


@functools.cache
def _checker_of(field: str) -> TypeAdapter[Any]:
    """Return pydantic's checker for the declared type of a field of `Rules`."""
    return TypeAdapter(Rules.__annotations__[field])


def _checked_rule(field: str, value: object) -> object:
    """Return a rule's value as `Rules` holds it, or raise `RulesError` with its description."""
    try:
        return _checker_of(field).validate_python(value)
    except ValidationError:
        raise RulesError(f"{field} cannot be {brief(value)}. {rule_description(field)}") from None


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
    raise RulesError(f"{unknown('preset', rules, PRESETS)} A file of house rules ends in .toml.")


def checked_players(rules: Rules, players: object) -> int:
    count = whole_number("players", players, 2, state.MAX_PLAYERS, RulesError)
    packed_rules(rules, count)
    return count


def _check_pack_size(size: int, rules: Rules, players: int | None) -> None:
    """Refuse a pack that a table has no room for, or that some deal would leave with no stock."""
    if size > state.MAX_PACK:
        raise RulesError(
            f"a pack may have {state.MAX_PACK} cards at most, and this one has {size}. "
            "Use fewer decks, jokers, suits or ranks."
        )
    if not players:
        return
    dealt = max(rules.rounds)
    if players * dealt + 1 >= size:
        raise RulesError(
            f"too many players for the pack: {players} hands of {dealt} cards and a "
            f"discard leave no stock from {size} cards. Add decks, suits or ranks, deal fewer "
            "cards, or seat fewer players."
        )
    if rules.tie_break and players * TIE_BREAK_CARDS + 1 >= size:
        raise RulesError(
            f"too small a pack for a tie-break: {players} hands of {TIE_BREAK_CARDS} cards and a "
            f"discard leave no stock from {size} cards. Add decks, suits or ranks, or turn "
            "tie_break off."
        )


@functools.lru_cache(maxsize=256)
def packed_rules(rules: Rules, players: int | None) -> np.ndarray:
    """The rules as compiled code reads them, for a table or (with None) for a lone hand."""
    pack = [card.number for card in rules.pack(players)]
    _check_pack_size(len(pack), rules, players)
    packed = np.zeros(1, state.RULES)
    for field in ("flush", "all_wild", "last_turn", "tie_break", "max_turns"):
        packed[field] = getattr(rules, field)
    packed["players"] = players or 1
    packed["suits"], packed["lowest_rank"] = rules.suits, rules.ranks[0]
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


def _pack_in_words(rules: Rules) -> str:
    """Name a full game's own pack, and say what any other holds."""
    if _has_full_pack(rules):
        return f"the {rules.name} pack"
    lowest, highest = (RANK_CODES[rank - 1] for rank in rules.ranks)
    suits = " ".join(SUIT_CODES[: rules.suits])
    jokers = "jokers" if rules.jokers else "no jokers"
    return f"the pack, which has {lowest} to {highest} in {suits}, and {jokers}"


def check_supply(cards: Iterable[Card], rules: Rules, players: int | None) -> None:
    """Refuse cards that the pack does not hold, or not that often."""
    copies = packed_rules(rules, players)["copies"][0]
    for card, count in Counter(cards).items():
        if not (held := copies[card.number]):
            raise CardError(f"{card} is not in {_pack_in_words(rules)}")
        if count > held:
            raise CardError(f"{count} copies of {card}, but the pack holds only {held}")
