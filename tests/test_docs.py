import re

import pytest
from helpers import ROOT

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            assert f"# {anchor.replace('-', ' ')}\n" in target.read_text().lower(), anchor


@pytest.mark.parametrize("name", ["README.md", "docs/engine.md"])
def test_the_examples_play_a_whole_game(name):
    names = {"fc": fc, "make_agent": make_agent}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / name).read_text(), re.DOTALL):
        exec(block, names)
    assert (names.get("game") or names["env"].unwrapped.game).over
