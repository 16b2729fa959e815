"""The companion with several phones, a poor network and a careless user, in two browsers."""

import pytest
from helpers import cards_in, is_in_sight, totals_in
from phone import (
    PHONE,
    SETTLED_ADVICE,
    key,
    perform,
    perform_all,
    score_field,
    seat_players,
    settle,
    tap,
)
from playwright.sync_api import expect

from fivecrowns_env.app.companion.real_game import RealGame
from fivecrowns_env.app.companion.record import Step

pytestmark = pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)
OPENING = "deal 4S 5S KC 9H, turn_up 10D"

# The page's next request to a path is lost on its way there, or its reply is on its way back.
LOSE_ONE = """([path, isReply]) => {
  const fetchReally = window.fetch;
  window.fetch = async (address, options) => {
    if (address !== path) return fetchReally(address, options);
    window.fetch = fetchReally;
    if (isReply) await fetchReally(address, options);
    throw new TypeError("lost");
  };
}"""


@pytest.fixture
def phone(new_page):
    page = new_page()
    page.set_viewport_size(PHONE)
    return page


def saved(folder):
    return RealGame.load(*(folder / "companion").glob("*.json"))


def second_phone(new_page, url):
    page = new_page()
    page.set_viewport_size(PHONE)
    page.goto(f"{url}companion")
    settle(page)
    return page


def test_two_phones_type_scores_at_once(phone, new_page, serve, tmp_path):
    url = serve({"rounds": [3, 4, 5]}, folder=tmp_path)
    seat_players(phone, url, ["Ann", "Bo"], "")
    other = second_phone(new_page, url)
    for seat, page in enumerate((phone, other)):
        score_field(page, seat).click()
    for page, digit in [(phone, "2"), (other, "1"), (phone, "5"), (other, "7")]:
        page.keyboard.press(digit)
    expect(phone.locator(".score.draft .unsaved")).to_be_visible()
    assert saved(tmp_path).scores == {0: None, 1: None}
    for page in (phone, other):
        page.bring_to_front()  # Firefox's windows share one focus
        page.click("#title")
    for page in (phone, other):
        expect(score_field(page, 0)).to_have_value("25")
        expect(score_field(page, 1)).to_have_value("17")
    assert saved(tmp_path).scores == {0: 25, 1: 17}

    # One phone closes the round while the other is halfway through a correction.
    score_field(other, 1).fill("3")
    tap(phone, "#next-round")
    other.wait_for_timeout(1500)
    other.keyboard.press("8")
    tap(other, "#next-round")
    for page in (phone, other):
        expect(page.locator(".totals td")).to_have_text(["25", "38"])
        expect(page.locator("#title")).to_contain_text("Round 2")
    assert saved(tmp_path).pad.totals == [25, 38]


def test_a_typed_score_never_lands_in_another_game(phone, serve, tmp_path):
    url = serve({"rounds": [3, 4]}, folder=tmp_path)
    seat_players(phone, url, ["Ann", "Bo"], "")
    score_field(phone, 0).fill("25")
    earlier = saved(tmp_path)
    for seat in range(2):
        earlier.enter(Step(kind="score", round=0, seat=seat, points=11))
    earlier.enter(Step(kind="next_round", round=0))
    earlier.save(tmp_path / "companion" / "earlier.json")  # the latest file is the one shown
    expect(phone.locator("#title")).to_contain_text("Round 2")
    phone.click("#title")
    settle(phone)
    assert phone.is_visible("#notice") and score_field(phone, 0).input_value() == ""
    assert RealGame.load(tmp_path / "companion" / "earlier.json").steps == earlier.steps


@pytest.mark.parametrize("is_reply", [False, True], ids=["request", "reply"])
def test_a_tap_and_a_score_are_entered_once_whatever_is_lost(phone, serve, tmp_path, is_reply):
    seat_players(phone, serve({"rounds": [4, 5]}, folder=tmp_path), ["Ann", "Bo"], "0")
    phone.evaluate(LOSE_ONE, ["api/companion/step", is_reply])
    tap(phone, key("4S"), wait=False)
    expect(phone.locator("#notice")).to_contain_text("Trying again")
    settle(phone)
    assert cards_in(phone, "#hand") == ["4S"] and not phone.is_visible("#notice")

    perform_all(phone, "deal 5S KC 9H")
    phone.evaluate(LOSE_ONE, ["api/companion/advice", is_reply])
    perform_all(phone, "turn_up 10D")
    phone.wait_for_selector(SETTLED_ADVICE)

    tap(phone, "#lost")
    tap(phone, "#stop")
    expect(score_field(phone, 0)).to_have_value("47")  # the hand that was followed, with a wild
    phone.evaluate(LOSE_ONE, ["api/companion/step", is_reply])
    perform(phone, {"kind": "score", "seat": 1, "points": 25})
    kinds = [step.kind for step in saved(tmp_path).steps]
    assert kinds == [*["deal"] * 4, "turn_up", "stop", "score"]
    assert saved(tmp_path).scores[1] == 25


def test_a_card_is_corrected_three_turns_late(phone, serve, tmp_path):
    seat_players(phone, serve({"rounds": [4]}, folder=tmp_path), ["Ann", "Bo"], "0")
    later = "discard KC, take, discard 7T, draw JD, discard JD, discard 3C"
    perform_all(phone, f"{OPENING}, draw 6H, {later}")
    tap(phone, "#moves")
    tap(phone, '.entries [data-part="draw"][data-turn="0"]')
    tap(phone, key("6S"))
    tap(phone, "#done")
    assert cards_in(phone, "#hand") == ["4S", "5S", "6S", "9H"]
    assert cards_in(phone, ".chip .known") == ["KC"]
    assert saved(tmp_path).view().discards == ("10D", "7T", "JD", "3C")

    tap(phone, "#undo")
    expect(phone.locator("#notice")).to_contain_text("Undone: a correction to turn 1")
    assert "6H" in cards_in(phone, "#hand")
    tap(phone, "#redo")
    assert "6S" in cards_in(phone, "#hand")
    phone.wait_for_selector(SETTLED_ADVICE)


def test_advice_goes_on_after_missed_turns(phone, serve, tmp_path):
    seat_players(phone, serve({"rounds": [4]}, folder=tmp_path), ["Ann", "Bo", "Cy"], "0")
    perform_all(phone, f"{OPENING}, draw QT, discard KC")
    tap(phone, "#lost")
    tap(phone, "#missed")
    perform_all(phone, "discard 8C, draw JD, discard QT")
    tap(phone, "#lost")
    tap(phone, "#my-turn")
    tap(phone, key("6S"))
    phone.wait_for_selector(SETTLED_ADVICE)
    assert cards_in(phone, "#take") == ["6S"]
    assert phone.inner_text("#tip h3").startswith("Take")
    assert is_in_sight(phone, "#tip h3, #tip .why:visible, #take")
    turns = saved(tmp_path).followed.entries.turns
    assert [turn.pick_up == "missed" for turn in turns] == [0, 1, 0, 0, 1, 1]


def test_a_game_is_joined_in_a_later_round(phone, serve):
    phone.goto(f"{serve()}companion")
    phone.select_option("#dealer", "0")
    phone.select_option("#player-count", "3")
    phone.select_option("#round", "5")
    phone.locator("#names input").first.fill("Ann")
    for field, total in zip(phone.locator("#totals input").all(), ["40", "7", "0"], strict=True):
        field.click()
        phone.keyboard.type(total)
    phone.click("#deal")
    expect(phone.locator("#title")).to_contain_text("Round 6 of 11")
    assert totals_in(phone) == (40, 7, 0) and "deals" in phone.inner_text(".chip:first-child")
