import importlib
import re
import runpy

import pytest
from helpers import ROOT

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents.specs import BUILT_IN
from fivecrowns_env.encodings.registry import ENCODINGS
from fivecrowns_env.rules import RULE_FIELDS

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
PACKAGES = ["fivecrowns_env", *(f"fivecrowns_env.{name}" for name in ("agents", "eval", "train"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("name", ["README.md", "docs/engine.md"])
def test_the_examples_play_a_whole_game(name):
    names = {"fc": fc, "make_agent": make_agent}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / name).read_text(), re.DOTALL):
        exec(block, names)
    assert (names.get("game") or names["env"].unwrapped.game).over


def test_the_example_of_advice_rates_each_card(capsys):
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/coach.md").read_text(), re.DOTALL)[1], {})
    assert capsys.readouterr().out.count("discard") == 6


def tables(page):
    """The rows under each heading whose first cell is code, as lists of cells."""
    found = {}
    for section in re.split(r"^#+ ", (ROOT / "docs" / page).read_text(), flags=re.MULTILINE)[1:]:
        heading, *lines = section.splitlines()
        if rows := [line[2:-2].split(" | ") for line in lines if line.startswith("| `")]:
            found[heading.replace("`", "")] = rows
    return found


def names_in(rows):
    return sorted(name for row in rows for name in re.findall(r"`([\w-]+)[^`]*`", row[0]))


def attributes(kind, sample=None):
    """The public names that our own classes give an object, with any that a sample holds."""
    ours = [vars(each) for each in kind.__mro__ if each.__module__.startswith("fivecrowns_env")]
    names = {name for each in ours for name in (*each, *each.get("__annotations__", ()))}
    return sorted(name for name in names.union(getattr(sample, "__dict__", ())) if name[0] != "_")


def public_names():
    game, encoding = fc.Game(), fc.encoding()
    objects = game, game.view(), game.rules, fc.BatchEnv(1), encoding, encoding.slots
    samples = {type(each): each for each in objects}
    classes = [type(encoding), type(encoding.slots), type(encoding.slots["hand"])]
    public = {}
    for package in map(importlib.import_module, PACKAGES):
        public[package.__name__] = sorted(package.__all__)
        members = (getattr(package, name) for name in package.__all__)
        classes += [member for member in members if isinstance(member, type)]
    for kind in classes:
        if names := attributes(kind, samples.get(kind)):
            public[kind.__name__] = names
    return public


def test_the_reference_lists_every_public_name_and_no_other():
    page = runpy.run_path(ROOT / "docs" / "make_reference.py")["reference"]()
    assert page == (ROOT / "docs" / "reference.md").read_text(), "run docs/make_reference.py"
    listed = {k: v for k, v in tables("reference.md").items() if k.split()[0] != "fivecrowns"}
    assert {heading: names_in(rows) for heading, rows in listed.items()} == public_names()
    assert all(row[1].endswith(".") for rows in listed.values() for row in rows)


def test_the_manual_has_the_slot_tables_of_the_code():
    expected = {}

    def add(heading, slots, where=""):
        expected[heading] = []
        for name, (start, stop, description, row) in slots.items():
            place = f"{start}–{stop - 1}" if stop > start + 1 else str(start)
            expected[heading].append([f"`{name}`", place, description])
            if row:
                add(f"A row of {name}{where}", row)

    for name, encoding in ENCODINGS.items():
        add(
            f"{name}: {encoding.size} slots", encoding.slots, " in history-v1" * ("history" in name)
        )
    # Where one encoding starts with another, the page gives that part once.
    for first, whole in [("raw-v1", "features-v1"), ("history-v1", "history-v2")]:
        start, rows = (expected[f"{n}: {ENCODINGS[n].size} slots"] for n in (first, whole))
        assert rows[: len(start)] == start
        del rows[: len(start)]
    assert tables("observations.md") == expected


def test_the_example_of_named_slots_counts_the_hand():
    names = {"fc": fc}
    page = (ROOT / "docs/observations.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert names["parts"]["hand"].sum() == 3
    assert names["parts"]["cards"]["points"].shape == (14,)


def test_the_manual_names_every_rule_and_agent():
    assert names_in(tables("rules.md")["Rules"]) == sorted(RULE_FIELDS)
    assert names_in(tables("agents.md")["Agents"][:1]) == sorted(BUILT_IN)
