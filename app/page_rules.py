"""Rules as the browser's pages read them."""

from typing import Any

from fivecrowns_env.rules import Rules


def page_rules(rules: Rules) -> dict[str, Any]:
    """Return `rules.to_dict()`, always with the suits and ranks that a form or a keypad shows."""
    return rules.to_dict() | {"suits": rules.suits, "ranks": list(rules.ranks)}
