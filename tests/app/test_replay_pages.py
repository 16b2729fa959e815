"""Replays and reports, in a real browser."""

import re
from collections import Counter

import pytest
from helpers import SAMPLES, cards_in, cli, dealt, finished, is_in_sight, named, play, totals_in
from playwright.sync_api import expect

import fivecrowns_env as fc
from fivecrowns_env.coach.review import review
from fivecrowns_env.eval import run_tournament
from fivecrowns_env.eval.replay.page import replay_page
from fivecrowns_env.game import steps
from fivecrowns_env.results import SeatFault

# At each step: the cards drawn on the table, those drawn anywhere else, and all the words.
STEP_THROUGH = """() => {
  const [slider, seen] = [document.getElementById("position"), []];
  for (let frame = 0; frame <= slider.max; frame++) {
    const cards = [...document.querySelectorAll("[data-card]")];
    const codes = (test) => cards.filter(test).map((node) => node.dataset.card);
    const page = document.body.cloneNode(true);
    for (const node of page.querySelectorAll("script, [data-card]")) node.replaceWith(" ");
    const inHand = (node) => node.closest(".hand");
    const isElsewhere = (node) => !inHand(node) && !node.closest("#verdict"); // which lists outs
    const hasVerdict = document.getElementById("verdict").hasChildNodes();
    seen.push([codes(inHand), codes(isElsewhere), page.innerHTML, hasVerdict]);
    document.getElementById("forward").click();
  }
  return seen;
}"""
WORDS_WITH_CARDS = """(node) => [...node.childNodes]
  .map((part) => (part.dataset?.card ? `[${part.dataset.card}]` : part.textContent))
  .join("")"""


def open_replay(page, folder, recorded, address=""):
    (folder / "game.html").write_text(
        replay_page(recorded, review(recorded, search=False)), "utf-8"
    )
    page.goto((folder / "game.html").as_uri() + address)


def views_by_frame(game, seat):
    """None stands for a round's scores, when every hand is shown."""
    again = fc.Game(game.rules, game.players, game._seed)
    for action in game.actions:
        yield (view := again.view(seat))
        again.apply(action)
        if len(again.round_results) > len(view.round_results):
            yield None


@pytest.mark.parametrize(("players", "declare"), [(2, "auto"), (4, "manual")])
def test_no_seat_is_shown_a_hidden_card_in_a_whole_game(page, tmp_path, players, declare):
    game = finished(fc.Game({"rounds": [3, 6, 9], "declare": declare}, players, seed=4))
    at_fault = list(views_by_frame(game, 1))[2]
    recorded = named(game, list("abcd"[:players]), {1: SeatFault(2, "crash", str(at_fault.hand))})
    for seat in range(players):
        page.goto("about:blank")
        open_replay(page, tmp_path, recorded, f"#seat={seat}")
        frames = zip(views_by_frame(game, seat), page.evaluate(STEP_THROUGH), strict=True)
        for view, (in_hands, elsewhere, markup, has_verdict) in filter(
            lambda pair: pair[0], frames
        ):
            assert view.player == seat or not has_verdict
            others = (held for other, held in enumerate(view.known) if other != seat)
            assert Counter(in_hands) == Counter(sum(others, view.hand))
            public = {*in_hands, *view.discards, *(event.card for event in view.history)}
            named_in_text = set(re.findall(r"\b(?:(?:10|[2-9AJQK])[SHDCT]|JK)\b", markup))
            if seat == 1 or view.round > 0:  # the cause names its own cards, or a past round's
                named_in_text -= {*at_fault.hand}
            assert {*elsewhere, *named_in_text} <= public
        page.click("#show-review")
        assert page.locator(".review h2").all_text_contents() == [recorded.names[seat]]


def test_a_replay_keeps_its_seat_through_arrow_keys_and_a_reload(page, tmp_path):
    game = fc.Game.load(SAMPLES / "game-v1.json")
    open_replay(page, tmp_path, named(game, list("abcd")))
    assert not cards_in(page, ".rivals .hand")
    page.focus("#eyes")
    page.select_option("#eyes", "2")
    for key in ("ArrowRight", "ArrowDown", "ArrowRight", "ArrowUp", "ArrowUp"):
        page.keyboard.press(key)
    page.wait_for_url("**at=3")
    page.reload()
    assert cards_in(page, ".own") == sorted(list(views_by_frame(game, 2))[2].hand)
    page.select_option("#eyes", "all")
    assert len(cards_in(page, ".hand")) == 4 * game.rules.rounds[0]
    for _ in range(4):
        page.keyboard.press("PageDown")
    assert totals_in(page) == game.totals


def test_each_mistake_of_a_review_is_a_click_from_its_marked_position(page, tmp_path):
    cli("replay", SAMPLES / "game-v1.json", "--html", tmp_path / "game.html", "--analyse")
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto((tmp_path / "game.html").as_uri() + "#seat=all&show=review")
    links = page.locator("#review li a:visible")
    assert page.locator(".plot").count() == 4 and links.count() > 1
    for place in (0, links.count() - 1):
        cards = (
            links.nth(place).locator(".card").evaluate_all("all => all.map(c => c.dataset.card)")
        )
        links.nth(place).click()
        expect(page.locator("#status")).to_contain_text("Better:")
        expect(page.locator("#status")).to_be_in_viewport()
        marked = page.locator(".card.played, .card.better")
        assert cards and marked.count() == (1 if len(cards) > len({*cards}) else 2)
        assert {*cards} <= {*marked.evaluate_all("all => all.map(c => c.dataset.card)")}
        page.go_back()


def test_a_faulted_games_replay_credits_the_bot_with_no_move_and_no_win(page, tmp_path):
    open_replay(page, tmp_path, fc.Game.load(SAMPLES / "game-v2.json"))
    expect(page.locator("#faults")).to_contain_text(
        "lucky failed at move 3, and so forfeited (crash)."
    )
    page.locator("#position").fill(page.get_attribute("#position", "max"))
    expect(page.locator(".banner")).to_have_text(
        "Game over. lucky failed, and so forfeited. Winner: You"
    )
    expect(page.locator("#faults")).to_contain_text("KeyError")


def test_the_report_keeps_names_as_text_and_links_to_replays(page, tmp_path):
    name = "</script><img src=x> $\\frac$ 王 👩\u200d💻"
    (tmp_path / "bot.py").write_text("class Bot:\n    def act(self, view):\n        return -1")
    broken = {"name": "broken", "spec": f"{tmp_path}/bot.py:Bot"}
    agents, out = [{"name": name, "spec": "random"}, "greedy", broken], tmp_path / "out"
    run_tournament(agents=agents, rules={"rounds": [3, 4]}, deals=1, workers=1, out=out)
    page.goto((out / "report.html").as_uri())
    page.click("#details > summary")
    assert all(name in page.inner_text(part) for part in ("#standings", "#margins", ".legend"))
    assert (page.locator(".plots svg").count(), page.locator("#matrix td small").count()) == (2, 6)
    page.locator("#games > li", has_text=name).get_by_text("worst loss").click()
    expect(page.locator("h1")).to_contain_text("The worst loss of </scr")
    assert page.get_attribute(".own strong", "title") == name and page.locator("img").count() == 0
    page.click("#leave")
    fault = page.locator("#games li li").first
    move = re.search(r"move (\d+):", fault.inner_text())[1]
    fault.get_by_role("link").click()
    expect(page.locator("#status")).to_contain_text(f"Move {move}: random, in the place of broken,")
    expect(page.locator("#faults")).to_contain_text(f"broken failed at move {move}")
    record = out / "games" / page.url.split("/")[-1].split("#")[0].replace(".html", ".json")
    assert [each.kind for each in fc.Game.load(record).faults.values()] == ["illegal move"]


def test_one_key_steps_through_every_mistake_with_its_kind(page, tmp_path):
    game = finished(fc.Game(seed=2))
    mistakes = sorted(review(game, False)["seats"][0]["mistakes"], key=lambda each: each["move"])
    open_replay(page, tmp_path, game)
    assert page.locator("#marks i").count() == len(mistakes) > 8
    for key, mistake in [*(("m", each) for each in mistakes), ("Shift+M", mistakes[-2])]:
        page.keyboard.press(key)
        assert page.inner_text("#status").startswith(f"Move {mistake['move']}:")
        assert page.inner_text("#verdict h2").startswith(mistake["title"])
        assert page.eval_on_selector(".why", WORDS_WITH_CARDS) == mistake["why"]
        assert page.locator(".played").count()


def test_see_as_says_why_an_unfinished_round_stays_closed(page, tmp_path):
    game = play(fc.Game(seed=2), "take")
    html = replay_page(game, review(game, search=False), viewer=0)
    (tmp_path / "game.html").write_text(html, "utf-8")
    page.goto((tmp_path / "game.html").as_uri())
    expect(page.locator("#closed")).to_be_hidden()
    page.select_option("#eyes", "1")
    expect(page.locator("#closed")).to_contain_text("This round is still being played")
    expect(page.locator("#closed")).to_be_visible()


def test_a_fault_in_round_over_is_not_called_a_move(page, tmp_path):
    game = finished(fc.Game({"rounds": [3, 4]}, seed=2))
    move = next(place for place, (view, _, _) in enumerate(steps(game)) if view.round == 1)
    game.faults = {1: SeatFault(move, "exception", "in round_over: ValueError")}
    open_replay(page, tmp_path, game)
    expect(page.locator("#faults")).to_contain_text("failed at the end of round 1,")


def test_four_open_hands_are_whole_on_a_phone_and_next_keeps_the_scroll(page, tmp_path):
    page.set_viewport_size({"width": 360, "height": 553})
    open_replay(page, tmp_path, finished(fc.Game({"rounds": [13]}, 4)), "#seat=all&at=3")
    page.evaluate("scrollTo(0, 100)")
    for _ in range(3):
        assert is_in_sight(page, "#forward")
        assert page.locator("#table, .rivals").evaluate_all(
            "all => all.every((node) => node.scrollHeight <= node.clientHeight)"
        )
        page.evaluate("document.getElementById('forward').click()")
        assert page.evaluate("scrollY") == 100


@pytest.mark.parametrize("moves", [3, 4, 5])
def test_an_unfinished_games_replay_holds_nothing_that_depends_on_hidden_cards(
    page, tmp_path, moves
):
    def outputs(rival, drawn, *flags):
        game = dealt("4S 8H KD 9C JT", rival, then=f"7C QS {drawn} 6D")
        play(game, ",".join(["draw", "discard QS", "draw", "discard JK", "draw"][:moves]))
        named(game, ["a", "b"], {1: SeatFault(2, "crash", rival)} if moves == 5 else {}).save(
            record
        )
        texts = [
            cli("replay", record, *each, *flags).stdout
            for each in (["--analyse"], ["--html", html])
        ]
        return *texts, html.read_text("utf-8")

    record, html = tmp_path / "game.json", tmp_path / "game.html"
    assert outputs("JK 3S 6H 10D QC", "9T") == outputs("JK 4H 7D 8C KT", "3D")
    page.goto(html.as_uri() + "#seat=1&at=3")
    assert cards_in(page, ".hand") == sorted(["4S", "8H", "KD", "9C", "JT"])
    assert moves < 5 or all(
        "KT" in each for each in outputs("JK 4H 7D 8C KT", "3D", "--reveal")[::2]
    )
