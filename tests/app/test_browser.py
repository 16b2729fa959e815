import os
import shutil
import subprocess

import pytest
from helpers import COMMAND, SAMPLES, cli
from playwright.sync_api import expect, sync_playwright

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.eval import run_tournament

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH, or in $CHROMIUM")
expect.set_options(timeout=180_000)  # a first hint compiles the search


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    """Any console error or request to another host fails the test."""
    context, problems = browser.new_context(reduced_motion="reduce", has_touch=True), []
    context.set_default_timeout(180_000)
    page = context.new_page()
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", problems.append)
    local = ("http://127.0.0.1", "file:", "data:")
    page.on(
        "request", lambda request: request.url.startswith(local) or problems.append(request.url)
    )
    yield page
    context.close()
    assert not problems


@pytest.fixture
def url():
    arguments = ["play", "--against", "greedy", "--port", "0", "--seed", "5", "--no-browser"]
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().split()[4]
        server.terminate()


def cards(page, where):
    return sorted(
        page.locator(f"{where} [data-card]").evaluate_all("all => all.map(c => c.dataset.card)")
    )


def totals(page):
    return tuple(map(int, page.locator(".totals td").all_text_contents()))


def test_a_whole_game_with_a_reload(page, url, tmp_path):
    page.goto(url)
    page.click("#deal")
    game, greedy = fc.Game(seed=5), make_agent("greedy")
    while not game.over:
        view, name = game.view(), fc.action_name(greedy.act(game.view()))
        if view.seat == 0 and view.phase == "draw":
            page.dblclick("button#stock" if name == "draw" else "button#top")
        elif view.seat == 0:
            page.wait_for_selector("#discard")
            if view.round == 5:
                page.reload()
                page.wait_for_selector("#discard")
            assert cards(page, ".own") == sorted(view.hand)
            assert cards(page, ".rivals .hand") == sorted(view.known[1])
            assert page.locator(".warning").count() == (view.went_out is not None)
            page.locator(f'.own [data-card="{name.split()[1]}"]').first.click()
            page.dblclick("#discard")
        game.apply(fc.action(name))
        if len(game.round_results) > len(view.round_results):
            page.wait_for_selector("#next-round, #save")
            assert cards(page, ".rivals .hand") == sorted(game.round_results[-1].hands[1])
            assert totals(page) == game.totals
            if not game.over:
                page.click("#next-round")
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(tmp_path / "game.json")
    assert fc.Game.load(tmp_path / "game.json").actions == game.actions


def test_seven_players_on_a_phone_by_touch_and_keyboard(page, url):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(url)
    page.select_option("#opponent-count", "6")
    page.tap("summary")
    page.fill("[name=rounds]", "13")
    page.tap("#deal")
    page.tap("button#stock")
    expect(page.locator(".own button.card")).to_have_count(14)
    page.keyboard.press("h")
    expect(page.locator(".own .rating")).to_have_count(14)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator(".own .wild").count() == sum(
        c[0] == "K" or c == "JK" for c in cards(page, ".own")
    )
    page.keyboard.press("ArrowLeft")
    kept = cards(page, ".own")
    kept.remove(page.get_attribute(".chosen", "data-card"))
    page.keyboard.press("Enter")
    page.wait_for_selector("button#stock, #save")
    assert cards(page, ".own") == kept


def test_stepping_through_an_analysed_replay(page, tmp_path):
    game = fc.Game.load(SAMPLES / "game-v1.json")
    cli("replay", SAMPLES / "game-v1.json", "--html", tmp_path / "game.html", "--analyse")
    page.goto((tmp_path / "game.html").as_uri())
    page.select_option("#eyes", "2")
    again = fc.Game(game.rules, game.players, seed=6)
    for action in game.actions[:40]:
        view = again.view(2)
        assert cards(page, ".own") == sorted(view.hand)
        assert cards(page, ".rivals .hand") == sorted(sum(view.known[:2] + view.known[3:], ()))
        again.apply(action)
        for _ in range(1 + len(again.round_results) - len(view.round_results)):
            page.click("#forward")
    page.select_option("#eyes", "all")
    assert cards(page, ".hand") == sorted(
        card for seat in range(4) for card in again.view(seat).hand
    )
    page.locator("#mistakes button").first.click()
    expect(page.locator("#status")).to_contain_text("Better:")
    for _ in range(4):
        page.keyboard.press("PageDown")
    assert totals(page) == game.totals


def test_the_report_keeps_names_as_text_and_links_to_replays(page, tmp_path):
    name = "</script><img src=x> $\\frac$ 王"
    (tmp_path / "bot.py").write_text("class Bot:\n    def act(self, view):\n        return -1")
    broken = {"name": "broken", "spec": f"{tmp_path}/bot.py:Bot"}
    agents, out = [{"name": name, "spec": "random"}, "greedy", broken], tmp_path / "out"
    run_tournament(agents=agents, rules={"rounds": [3, 4]}, deals=3, workers=1, out=out)
    page.goto((out / "report.html").as_uri())
    assert name in page.inner_text("#standings")
    assert name in page.locator("svg").first.text_content()
    assert (page.locator("svg").count(), page.locator("#matrix td small").count()) == (4, 6)
    page.locator("#games > li", has_text=name).get_by_text("worst loss").click()
    assert name in page.inner_text("#table") and page.locator("img").count() == 0
    page.go_back()
    page.get_by_role("link", name="fault").first.click()
    expect(page.locator("#status")).to_contain_text("broken will")
