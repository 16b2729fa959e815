"""Packs with fewer suits and ranks, in the pages, the commands and the rules in words."""

import json
import re

import pytest
from helpers import cards_in, is_in_sight
from playwright.sync_api import expect
from typer.testing import CliRunner

import fivecrowns_env as fc
from fivecrowns_env.agents.outside.bots.web import WebAgent
from fivecrowns_env.app.cli import application
from fivecrowns_env.app.web.primer import primer

TINY_CARDS = ["3S", "4S", "5S", "6S", "7S", "8S", "9S"]
HOUSE_CARDS = ["10H", "10S", "9H", "9S", "JH", "JS"]


def test_a_small_pack_from_the_form_to_the_keypads_and_the_rules(page, serve):
    url = serve()
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(url)
    page.select_option("#preset", "tiny")
    page.click("summary")
    expect(page.locator("[name=ranks]")).to_have_value("3 to 9")
    page.fill("[name=suits]", "6")
    page.click("#deal")
    expect(page.locator("#setup-error")).to_contain_text("Suits (1 to 5): this cannot be 6")
    page.fill("[name=suits]", "2")
    page.fill("[name=ranks]", "j-9")
    page.click("#deal")
    expect(page.locator("#setup-error")).to_contain_text("highest): this cannot be [11, 9]")
    page.fill("[name=ranks]", "9 to J")
    page.click("#deal")
    page.wait_for_selector("button#stock")
    assert set(cards_in(page, "#table")) <= set(HOUSE_CARDS)

    page.goto(url + "rules")
    expect(page.locator("#rules")).to_contain_text("from 9 up to J, in spades and hearts")
    page.goto(url + "companion")
    page.click("#deal")
    page.wait_for_selector("#pack .card")
    assert cards_in(page, "#pack") == HOUSE_CARDS

    page.goto(url + "advise")
    page.select_option("#preset", "five-crowns")
    page.select_option("#wild", "13")
    page.select_option("#preset", "tiny")
    assert page.input_value("#wild") == "3"
    assert cards_in(page, "#pack") == TINY_CARDS
    assert is_in_sight(page, "#pack .card")

    # A position that the browser kept from before packs had these rules.
    kept = {"rules": fc.Rules().to_dict(), "players": 2, "wild": 3, "active": 0}
    positions = json.dumps([kept | {"zones": [["KT"], [], []]}])
    page.evaluate("(text) => localStorage.setItem('positions', text)", positions)
    page.reload()
    expect(page.locator("#pack .card")).to_have_count(56)
    assert page.input_value("#preset") == "five-crowns"


def run(*arguments, typed=None):
    """Run a command in this process, and return what it printed."""
    words = [str(argument) for argument in arguments]
    app = application([words[0]])
    result = CliRunner().invoke(app, words, input=typed, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_commands_take_a_small_pack(tmp_path):
    assert "points: 0" in run("score", "--rules", "tiny", "--wild", 3, "8S", "9S", "3S")
    with pytest.raises(fc.CardError, match="10S is not in"):
        run("score", "--rules", "tiny", "--wild", 3, "8S", "9S", "10S")
    table = run("play", "--terminal", "--no-keep", "--rules", "tiny", typed="q\n")
    assert "Round 1 of 1" in table

    rules, out = tmp_path / "rules.toml", tmp_path / "run"
    rules.write_text("suits = 2\nranks = [4, 8]\nrounds = [3]\njokers = 0")
    agents = ["--agents", "greedy", "--agents", "random"]
    quickly = ["--deals", 2, "--workers", 1, "--no-luck"]
    assert "suits=2" in run("tournament", *agents, *quickly, "--rules", rules, "--out", out)
    shown = re.findall(r"\b(?:10|[2-9AJQK])[SHDCT]\b", run("replay", out, "--game", 0))
    assert shown and all(re.fullmatch("[4-8][SH]", card) for card in shown)


@pytest.mark.parametrize("ranks", [(3, 3), (4, 5), (3, 5), (4, 6), (3, 9), (1, 13)])
@pytest.mark.parametrize(("suits", "decks", "jokers"), [(1, 3, 0), (1, 2, 1), (2, 2, 0), (5, 1, 3)])
def test_the_primer_shows_only_true_melds_of_the_pack(ranks, suits, decks, jokers):
    rules = fc.Rules(ranks=ranks, suits=suits, decks=decks, jokers=jokers)
    topics = primer(rules, 2)
    assert set(re.findall(r"\[(\w+)\]", " ".join(topics["The cards"]))) <= set(rules.pack())
    for sentence in topics["Melds"]:
        example = re.findall(r"\[(\w+)\]", sentence)
        if example:
            assert fc.score(example, 3, rules).points == 0


def test_a_view_in_words_names_only_what_the_pack_has():
    tiny = fc.Game("tiny", seed=1).view().to_text()
    assert "are 3 4 5 6 7 8 9. The only suit is S (spades)." in tiny
    assert "stays within the pack's 7 ranks" in tiny
    assert "A number card costs its number. " in tiny
    courts = fc.Game({"ranks": [11, 12], "rounds": [3]}, seed=1).view().to_text()
    assert "no rank is wild" in courts
    assert "too few ranks for a sequence" in courts
    assert "J costs 11 and Q 12. " in courts


@pytest.mark.parametrize("changes", [{"preset": "tiny"}, {"suits": 4}, {"ranks": [1, 13]}])
def test_a_web_bot_is_refused_for_another_pack(changes):
    bot = WebAgent("http://127.0.0.1/")  # it is never asked for a move
    with pytest.raises(fc.AgentError, match="with 5 suits from 3 to K, but this game"):
        bot.check_rules(fc.Rules.from_dict(changes))
