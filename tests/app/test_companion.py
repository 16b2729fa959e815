"""The companion's page, by touch on a small phone."""

import contextlib
import shutil
import subprocess

import pytest
from helpers import COMMAND, SAMPLES, cards_in, is_in_sight, totals_in
from phone import PHONE, SETTLED_ADVICE, key, perform, perform_all, seat_players, settle, tap
from playwright.sync_api import expect
from real_table import assert_same, entries
from test_server import client_of

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.app.companion.real_game import RealGame
from fivecrowns_env.app.kept_games import KeptGames
from fivecrowns_env.app.web.lobby import Lobby
from fivecrowns_env.eval import advise

NAMES = ["Ann", "Me", "<b>[KD]</b>", "Zoë"]


@contextlib.contextmanager
def running(folder, port=0):
    flags = ["play", "--no-browser", "--port", str(port), "--games", folder]
    with subprocess.Popen([*COMMAND, *flags], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[4]
        finally:
            server.kill()


def check_view(page, folder, truth):
    """What the page shows, what its server holds, and what it advises."""
    assert cards_in(page, "#hand") == sorted(truth.hand)
    for seat in (0, 2, 3):
        assert cards_in(page, f".chip:nth-child({seat + 1}) .known") == sorted(truth.known[seat])
    assert page.locator(".chip .total").all_text_contents() == list(map(str, truth.totals))
    assert truth.phase == "discard" or cards_in(page, "#take") == [truth.discards[-1]]
    assert_same(RealGame.load(*(folder / "companion").glob("*.json")).view(), truth)
    page.wait_for_selector(SETTLED_ADVICE)
    verb, *card = fc.action_name((best := advise(truth)[0]).action).split()
    heading = page.inner_text("#tip h3")
    assert heading.lower().startswith(verb) and heading.endswith(f"{abs(best.value):.1f}")
    assert not card or cards_in(page, "#tip h3") == card
    assert is_in_sight(page, "#tip h3, #hand .card, .chip:visible, #prompt, #undo")


def test_two_rounds_of_four_with_an_undo_a_reload_and_a_restart(page, tmp_path):
    game, turns, kinds = fc.Game(players=4, seed=5), 0, set()
    page.set_viewport_size(PHONE)
    with contextlib.ExitStack() as server:
        seat_players(page, url := server.enter_context(running(tmp_path)), NAMES, "1")
        for entry in entries(game, 1, make_agent("expert").act, counted=lambda seat: seat == 3):
            if isinstance(entry, dict):
                perform(page, entry)
                kinds.add(entry["kind"])
                if entry["kind"] == "next_round" and game.round == 2:
                    break
                continue
            turns += 1
            if turns == 2:
                tap(page, "#hand .card")
                tap(page, "#undo")
            elif turns == 3:
                page.reload()
                settle(page)
            elif turns == 5:  # the page stays open, and loses no tap
                page.wait_for_selector(SETTLED_ADVICE)
                server.close()
                assert (
                    server.enter_context(running(tmp_path, url.split(":")[2].split("/")[0])) == url
                )
            check_view(page, tmp_path, entry)
        assert turns > 6 and kinds >= {"take", "draw", "go_out", "show", "hand", "score"}
        assert totals_in(page) == game.totals
        assert page.locator(".chip strong").all_text_contents() == NAMES
        assert "5s" in page.inner_text("#title") and "deals" in page.inner_text(
            ".chip:nth-child(2)"
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_counted_cards_reply_does_not_take_the_button_from_under_a_finger(page, serve, tmp_path):
    page.set_viewport_size(PHONE)
    seat_players(page, serve({"rounds": [3, 4]}, folder=tmp_path), ["Ann", "Bo"], "")
    tap(page, '.score[data-seat="1"] button')
    button = page.query_selector("#done")
    tap(page, key("QT"))
    assert "12 points" in page.inner_text("#prompt")
    assert button.evaluate("node => node.isConnected")


def test_undo_takes_back_a_counted_card_and_no_step_of_the_game(page, serve):
    page.set_viewport_size(PHONE)
    seat_players(page, serve({"rounds": [3, 4]}), ["Ann", "Bo"], "")
    perform(page, {"kind": "score", "seat": 0, "points": 5})
    tap(page, '.score[data-seat="1"] button')
    for button in (key("QT"), key("4S"), "#undo", "#done"):
        tap(page, button)
    expect(page.locator(".score input").last).to_have_value("12")
    expect(page.locator(".score input").first).to_have_value("5")


def test_a_score_pad_alone_counts_corrects_and_names_the_winner(page, serve, tmp_path):
    page.set_viewport_size(PHONE)
    seat_players(page, serve({"rounds": [3, 4]}, folder=tmp_path), ["Ann", "Bo"], "")
    page.locator(".score input").first.press_sequentially("12")
    page.keyboard.press("Enter")
    settle(page)
    page.reload()
    expect(page.locator(".score input").first).to_have_value("12")
    tap(page, "#next-round")
    expect(page.locator("#notice")).to_have_text("A score is missing for Bo.")
    for selector in ('.score[data-seat="0"] button', "#done"):  # which counts nothing
        tap(page, selector)
    perform(page, {"kind": "hand", "seat": 1, "cards": ["JK", "QT"]})
    tap(page, "#next-round")
    assert totals_in(page) == (12, 62) and "deals" in page.inner_text(".score:first-child")
    page.tap(".correctable")
    page.locator(".score input").last.focus()
    for name in ("End", "Backspace", "Backspace"):  # which changes nothing
        page.keyboard.press(name)
    page.fill(".score input >> nth=0", "70")
    page.wait_for_timeout(320)  # the button lies where the last one did
    page.tap("#done")
    for seat in (0, 1):
        perform(page, {"kind": "score", "seat": seat, "points": 5})
    page.wait_for_timeout(320)
    tap(page, "#next-round")
    assert page.inner_text("#tip").split("\n") == ["Winner: Bo", "Bo: 67", "Ann: 75"]
    page.tap("#new-game")
    page.tap("#deal")
    expect(page.locator("#title")).to_contain_text("Round 1")
    page.tap("#new-game")
    page.tap("#earlier summary")
    page.tap("#earlier button")
    expect(page.locator("#title")).to_have_text("Game over")


def test_quick_taps_all_count_even_for_twins(page, serve):
    seat_players(page, serve({"rounds": [4]}), ["Ann", "Bo", "Cy"], "1")
    held = []
    page.route("**/api/companion/step", lambda route: held.append(route), times=1)
    page.dblclick(key("9H"))
    for card in ("KD", "3S", "7T"):
        page.tap(key(card))
    held[0].continue_()
    page.wait_for_selector("#take")
    assert (cards_in(page, "#hand"), cards_in(page, "#take")) == (["3S", "9H", "9H", "KD"], ["7T"])
    tap(page, key("7T"))
    expect(page.locator("#prompt")).to_contain_text("Did Ann take it?")
    tap(page, "#take")
    assert page.inner_text("#latest").split()[:2] == ["Ann", "took"]


def test_a_count_shows_its_melds_and_refuses_a_card_that_the_user_holds(page, serve):
    seat_players(page, serve({"rounds": [4], "decks": 1}), ["Ann", "Bo"], "0")
    perform_all(page, "deal 4S 5S KC 9H, turn_up 10D")
    for selector in ("#lost", "#stop", '.score[data-seat="1"] button', key("KC")):
        tap(page, selector)
    expect(page.locator("#prompt")).to_contain_text("There is no other")
    for card in ("7H", "7S", "7D", "QC"):
        tap(page, key(card))
    expect(page.locator("#prompt")).to_contain_text("12 points")
    assert cards_in(page, "#hand .meld") == ["7D", "7H", "7S"]


def test_a_followed_game_is_listed_reviewed_and_deleted(page, serve, tmp_path):
    seat_players(page, serve({"rounds": [4]}, folder=tmp_path), ["Ann", "Bo"], "0")
    perform_all(page, "deal JK 5S KC 9H, turn_up 10D, draw 7T, discard JK")
    page.get_by_role("link", name="Games").click()
    expect(page.locator("#games li")).to_contain_text("with real cards")
    page.get_by_role("button", name="Review").click()
    expect(page.locator(".review summary").first).to_contain_text("Threw a wild card")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("#whereabouts")).to_contain_text("There are none yet")
    assert not list((tmp_path / "companion").iterdir())


def test_a_tap_in_a_window_that_is_behind_is_refused_and_stays_told(page, serve):
    seat_players(page, url := serve(), ["Ann", "Bo"], "0")
    for card in ("9H", "KD", "3S"):
        perform(page, {"kind": "deal", "card": card})
    step = {"token": page.request.get(f"{url}api/companion").json()["token"], "card": "7T"}
    page.route("**/api/companion", lambda route: None)  # or the page would catch up
    page.request.post(f"{url}api/companion/step", data=step | {"kind": "turn_up"})
    assert page.request.post(f"{url}api/companion/advice", data=step).status == 409
    perform(page, {"kind": "turn_up", "card": "QC"})
    page.wait_for_selector(SETTLED_ADVICE)
    assert "not entered" in page.inner_text("#notice") and cards_in(page, "#take") == ["7T"]


@pytest.mark.parametrize("size", [(360, 640), (640, 360)])
def test_seven_players_and_thirteen_cards_fit_a_phone(page, serve, size, tmp_path):
    game = fc.Game({"rounds": [13]}, 7, seed=2)
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    seat_players(
        page,
        serve({"rounds": [13]}, folder=tmp_path),
        ["a", "b", "c", "d", "Grandma Rose", "Grandpa Howard", "g"],
        "6",
    )
    for entry in entries(game, 6, make_agent("expert").act):
        if isinstance(entry, dict):
            perform(page, entry)
            continue
        page.wait_for_selector(SETTLED_ADVICE)
        assert is_in_sight(page, "#tip h3, #tip .why:visible, #hand .card, #prompt, #undo")
        assert page.locator("#board").evaluate("(node) => node.scrollWidth <= node.clientWidth")
        assert page.text_content(".stock") == f"Stock: {entry.stock_size}"
        if entry.phase == "discard":
            break


def test_a_declaration_goes_out_as_advised_and_a_false_one_is_charged(page, serve):
    seat_players(page, serve({"rounds": [3], "declare": "manual"}), ["Bo", "Me"], "1")
    moves = "deal 4S 5S KC, turn_up 9D, discard 9C, go_out, show 5H 7D 9H, draw 6S, discard KC"
    perform_all(page, f"{moves}, discard QD")
    expect(page.locator(".score input").last).to_have_value("0")
    perform(page, {"kind": "score", "seat": 0, "points": 5})
    tap(page, "#next-round")
    assert totals_in(page) == (25, 0)

    page.locator("#sheet").get_by_text("25*").click()
    expect(page.locator(".score input").first).to_have_value("5")
    perform(page, {"kind": "score", "seat": 0, "points": 7})
    assert totals_in(page) == (27, 0)
    perform(page, {"kind": "score", "seat": 0, "points": -15})
    assert totals_in(page) == (5, 0)
    perform(page, {"kind": "score", "seat": 0, "points": 15})
    assert totals_in(page) == (35, 0)


@pytest.mark.parametrize(
    ("drawn", "button", "threw"),
    [("6S", "#not-declaring", "Undone: You threw K"), ("QD", "#declaring", "and declared")],
)
def test_the_button_for_declaring_does_what_it_says(page, serve, drawn, button, threw):
    seat_players(page, serve({"rounds": [3], "declare": "manual"}), ["Bo", "Me"], "1")
    perform_all(page, f"deal 4S 5S KC, turn_up 9D, discard 9C, draw {drawn}")
    tap(page, button)
    perform_all(page, "discard KC")
    tap(page, "#undo")
    expect(page.locator("#notice")).to_contain_text(threw)
    assert ("declared" in page.inner_text("#notice")) == (button == "#declaring")


def test_two_tables_share_one_game_and_a_damaged_file_is_left_alone(tmp_path):
    (folder := tmp_path / "companion").mkdir()
    shutil.copy(SAMPLES / "companion-v1.json", folder)
    first, second = (client_of(Lobby(fc.Rules(), [], 1, KeptGames(tmp_path))) for _ in range(2))
    token = second.get("/api/companion").json()["token"]
    replies = [each.post("/api/companion/undo", json={"token": token}) for each in (first, second)]
    assert [reply.status_code for reply in replies] == [200, 409]
    assert replies[0].json()["game"] == replies[1].json()["game"]
    (folder / "cut.json").write_text("{")
    third = client_of(Lobby(fc.Rules(), [], 1, KeptGames(tmp_path)))
    state = third.get("/api/companion").json()
    assert state["game"] is None and "cut.json is damaged" in state["trouble"]
    seating = {"token": state["token"], "rules": {}, "names": ["a", "b"], "dealer": 0}
    assert third.post("/api/companion/new", json=seating).json()["trouble"] is None
    assert (folder / "cut.json").read_text() == "{"


def test_a_game_that_could_not_be_saved_does_not_give_way_to_another(tmp_path, monkeypatch):
    (folder := tmp_path / "companion").mkdir()
    shutil.copy(SAMPLES / "companion-v1.json", folder)
    client = client_of(Lobby(fc.Rules(), [], 1, KeptGames(tmp_path)))
    monkeypatch.setattr(KeptGames, "save", lambda *_: "the disk is full")
    token = client.get("/api/companion").json()["token"]
    unsaved = client.post("/api/companion/undo", json={"token": token}).json()
    shutil.copy(SAMPLES / "companion-v1.json", folder / "other.json")
    assert client.get("/api/companion").json() == unsaved and unsaved["trouble"]


def test_a_score_that_is_no_whole_number_is_called_that(page, serve):
    seat_players(page, serve({"rounds": [3, 4]}), ["Ann", "Bo"], "")
    for points, way_on in ((7, "#next-round"), (9, "#done")):
        perform(page, {"kind": "score", "seat": 0, "points": 5})
        page.fill(".score input >> nth=1", "1.5")
        page.wait_for_timeout(320)
        page.tap(way_on)
        expect(page.locator("#notice")).to_contain_text("Bo's score must be a whole number.")
        page.fill(".score input >> nth=1", str(points))
        page.wait_for_timeout(320)
        page.tap(way_on)
        page.wait_for_selector(f".correctable:has-text('{points}')")
        assert totals_in(page) == (5, points)
        page.tap(".correctable")


def test_a_damaged_game_is_deleted(page, serve, tmp_path):
    damaged = tmp_path / "damaged.json"
    damaged.write_text("{", "utf-8")
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"{serve(folder=tmp_path)}games")
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("#games .error")).to_have_count(0, timeout=10_000)
    assert not damaged.exists()
