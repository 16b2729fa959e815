import importlib
import json
import re
import runpy
from xml.etree import ElementTree

import pytest
from helpers import ROOT, confining

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents.specs import BUILT_IN
from fivecrowns_env.coach.kinds import KINDS
from fivecrowns_env.encodings.registry import ENCODINGS
from fivecrowns_env.rules import RULE_FIELDS
from fivecrowns_env.train.learners.registry import LEARNERS, settings_of

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
PACKAGES = ["fivecrowns_env", *(f"fivecrowns_env.{name}" for name in ("agents", "eval", "train"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_linked_files_exist(page):
    # The site's build checks the links to pages and headings, but not those to other files.
    paths = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [path for path in paths if not (page.parent / path).exists()] == []


def test_the_site_lists_every_page():
    menu = (ROOT / "mkdocs.yml").read_text().partition("\nnav:")[2]
    assert [page for page in PAGES if f" {page.relative_to(ROOT).as_posix()}" not in menu] == []


def test_the_site_shows_every_public_name():
    pages = "".join(page.read_text() for page in (ROOT / "docs" / "api").glob("*.md"))
    shown = set(re.findall(r"^::: (\S+)", pages, re.MULTILINE))
    for package in map(importlib.import_module, PACKAGES):
        assert {f"{package.__name__}.{name}" for name in package.__all__} <= shown


def test_the_pictures_are_those_of_the_tables():
    plots = runpy.run_path(ROOT / "docs" / "make_plots.py")
    for name, (page, heading, _) in plots["PICTURES"].items():
        picture = ElementTree.parse(ROOT / "docs" / "pictures" / name)
        drawn = json.loads(picture.findtext(".//{*}description"))
        assert drawn == plots["table_under"](page, heading), "run docs/make_plots.py"


@pytest.mark.parametrize("name", ["README.md", "docs/engine.md"])
def test_the_examples_play_a_whole_game(name):
    names = {"fc": fc, "make_agent": make_agent}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / name).read_text(), re.DOTALL):
        exec(block, names)
    assert (names.get("game") or names["env"].unwrapped.game).over


def test_the_example_of_reading_hands_gives_a_row_for_each_seat():
    names = {}
    page = (ROOT / "docs/search.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert names["chances"].sum(axis=1) == pytest.approx([5, 5])


def test_the_worked_example_of_beliefs_has_the_figures_that_it_prints(capsys):
    page = (ROOT / "docs/methods/beliefs.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    printed = [float(line.split()[1]) for line in capsys.readouterr().out.splitlines()]
    shown = re.findall(r"^\| \S+ \| [\d.]+ \| ([\d.]+) \|", page, re.MULTILINE)
    assert printed == pytest.approx(list(map(float, shown)), abs=0.02)


def test_the_recipe_for_a_house_rule_names_each_file_of_the_solver_that_reads_a_meld_rule():
    recipe = (ROOT / "docs/extending.md").read_text().split("## A house rule")[1]
    files = (ROOT / "fivecrowns_env/_core").glob("*.py")
    reads_one = re.compile(r"rules\.(flush|max_wilds|all_wild)")
    names = [file.name for file in files if reads_one.search(file.read_text())]
    assert names and [name for name in names if f"`{name}`" not in recipe] == []


def test_the_example_of_advice_rates_each_card(capsys):
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/coach.md").read_text(), re.DOTALL)[1], {})
    assert capsys.readouterr().out.count("discard") == 6


@confining  # elsewhere the tests change the default of --trust
def test_the_reference_and_the_slots_are_those_of_the_code():
    pages = runpy.run_path(ROOT / "docs" / "make_reference.py")["pages"]()
    for page, text in pages.items():
        assert page.read_text() == text, "run docs/make_reference.py"
    reference, slots = pages.values()
    names = [*RULE_FIELDS]
    names += [name for learner in LEARNERS for name in settings_of(learner).model_fields]
    written = set(re.findall(r"\w+", reference.replace("-", "_").replace("__", " ")))
    assert set(names) <= written and not re.search(r"\| (None)? \|$", reference, re.MULTILINE)
    for encoding in ENCODINGS.values():
        assert all(f"`{name}` ({slot.start}" in slots for name, slot in encoding.slots.items())


def test_the_example_of_named_slots_counts_the_hand():
    names = {"fc": fc}
    page = (ROOT / "docs/observations.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert names["parts"]["hand"].sum() == 3
    assert names["parts"]["cards"]["points"].shape == (14,)


def test_the_manual_names_every_rule_agent_and_kind_of_mistake():
    for page, names in {"rules": RULE_FIELDS, "agents": BUILT_IN, "check": KINDS}.items():
        assert all(f"`{name}`" in (ROOT / "docs" / f"{page}.md").read_text() for name in names)
