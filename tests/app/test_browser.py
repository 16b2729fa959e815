"""The live table and its pages, in a real browser."""

import subprocess

import pytest
from helpers import BUILT_IN, COMMAND, cards_in, is_in_sight, totals_in
from playwright.sync_api import expect

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.eval import advise, review

PHONE = {"width": 360, "height": 640}
MANUAL = {"preset": "three-thirteen", "declare": "manual", "rounds": [3], "max_turns": 1}


@pytest.fixture
def url():
    arguments = ["play", "--against", "greedy", "--port", "0", "--seed", "5", "--no-browser"]
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().split()[4]
        server.terminate()


def deal(page, url):
    page.goto(url)
    page.click("#deal")


def choose(page, card):
    page.locator(f'.own [data-card="{card}"]').first.click()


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
            assert cards_in(page, ".own") == sorted(view.hand)
            assert cards_in(page, ".rivals .hand") == sorted(view.known[1])
            assert page.locator(".warning").count() == (view.went_out is not None)
            page.locator(f'.own [data-card="{name.split()[1]}"]').first.click()
            page.dblclick("#discard")
        game.apply(fc.action(name))
        if len(game.round_results) > len(view.round_results):
            page.wait_for_selector("#next-round, #save")
            assert cards_in(page, ".rivals .hand") == sorted(game.round_results[-1].hands[1])
            assert totals_in(page) == game.totals
            if not game.over:
                page.click("#next-round")
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(tmp_path / "game.json")
    assert fc.Game.load(tmp_path / "game.json").actions == game.actions


def test_seven_players_and_a_hint_fit_a_phone(page, serve):
    page.set_viewport_size(PHONE)
    deal(page, serve({"rounds": [13]}, ["greedy"] * 6))
    page.tap("button#stock")
    expect(page.locator(".own button.card")).to_have_count(14)
    assert is_in_sight(page, ".own .card, .controls button:visible, .rivals .seat")
    page.keyboard.press("h")
    expect(page.locator("#hint")).to_have_attribute("data-basis", "search")
    assert page.locator(".own .rating").count() == 14
    assert is_in_sight(page, ".own .card, #hint h3, #discard")
    text = page.text_content("#hint")
    assert "higher is better" in text and not any(
        card in text for card in cards_in(page, ".own") if card != "JK"
    )
    page.keyboard.press("ArrowLeft")
    kept = cards_in(page, ".own")
    kept.remove(page.get_attribute(".chosen", "data-card"))
    page.keyboard.press("Enter")
    page.wait_for_selector("button#stock, #save")
    assert cards_in(page, ".own") == kept
    size = "all => Math.min(...all.map((b) => parseFloat(getComputedStyle(b).fontSize)))"
    assert page.locator(".rivals .card b").evaluate_all(size) >= 12


def test_a_false_declaration_is_announced_charged_and_reviewed(page, serve, tmp_path):
    deal(page, serve(MANUAL | {"rounds": [6], "max_turns": 2}, seed=12, folder=tmp_path))
    page.click("button#stock")
    page.wait_for_selector("#declare")
    choose(page, cards_in(page, ".own")[0])
    page.keyboard.press("o")
    expect(page.locator(".news")).to_contain_text("You declared falsely: 20 points")
    expect(page.locator(".own .tag")).to_have_text("+20 penalty")
    page.click("button#stock")
    page.wait_for_selector("#declare")
    choose(page, cards_in(page, ".own")[0])
    page.click("#discard")
    page.wait_for_selector("#save")
    game = fc.Game.load(*tmp_path.iterdir())
    loose = game.round_results[0].layouts[0].points
    expect(page.locator(".own .points")).to_have_text(
        f"+{loose + 20} ({loose} from the cards), total {loose + 20}"
    )

    own = review(game)["seats"][0]
    expect(page.locator(".figure.luck b")).to_contain_text(f"{abs(own['luck']):.1f}")
    assert page.locator(".plot .bar").count() == 2
    page.locator("#own-review li a").first.click()
    expect(page.locator("#status")).to_contain_text("Move 2: You will discard")
    expect(page.locator("#verdict")).to_contain_text("This declaration is false")
    page.goto(page.url.rsplit("/", 1)[0])
    page.get_by_role("button", name="Review").click()
    expect(page.locator("#review li a")).to_have_count(len(own["mistakes"]))


def test_enter_declares_when_that_is_true(page, serve):
    def can_go_out(seed):
        (game := fc.Game(MANUAL, seed=seed)).apply(0)
        card, layout = fc.best_discard(game.view().hand, 3, game.rules)
        return layout.points == 0 and (seed, card)

    seed, card = next(filter(None, map(can_go_out, range(1000))))
    deal(page, serve(MANUAL, seed=seed))
    page.click("button#stock")
    expect(page.locator(".own .points")).to_have_text("can go out")
    choose(page, card)
    page.keyboard.press("Enter")
    page.wait_for_selector("#save")
    assert page.locator(".own .tag").all_text_contents() == ["out"]


def test_the_form_shows_its_error_keeps_house_rules_and_spares_the_game(page, serve):
    page.set_viewport_size(PHONE)
    page.goto(serve())
    page.tap("summary")
    page.fill("[name=rounds]", "3-5, k")
    page.fill("[name=false_declare_points]", "lots")
    page.select_option("#preset", "three-thirteen")
    expect(page.locator("#house-note")).to_contain_text("False declaration's points")
    expect(page.locator("#length")).to_have_value("3 4 5 13")
    page.tap("#deal")
    expect(page.locator("#setup-error")).to_contain_text(
        "False declaration's points: this cannot be"
    )
    assert is_in_sight(page, "#setup-error, [name=false_declare_points]")
    page.fill("[name=false_declare_points]", "5")
    page.tap("#deal")
    page.tap("button#stock")
    expect(page.locator("#sheet tr > th:first-child")).to_have_text(
        ["Wild", "3s", "4s", "5s", "Ks", "Total"]
    )
    expect(page.locator(".own .card")).to_have_count(4)
    page.click("#new-game")
    page.click("#cancel")
    for _ in range(2):
        page.keyboard.press("Enter")
        page.wait_for_timeout(100)
    assert page.locator(".own .card").count() == 4 and not page.is_visible("#setup")
    page.get_by_role("link", name="Rules").click()
    expect(page.locator("#rules")).to_contain_text("dealt 3, 4, 5, 13 cards")
    assert "even out of sequence" in page.inner_text("#rules")


def test_a_failed_request_is_tried_again_and_a_hint_holds_up_no_move(page, serve):
    deal(page, serve({"rounds": [9]}))
    held = []
    page.route("**/api/hint", lambda route: held.append(route))
    page.route("**/api/continue", lambda route: route.abort(), times=1)
    page.click("#ask-hint")
    page.click("button#stock")
    page.wait_for_selector("#discard")
    held[0].continue_()
    choose(page, cards_in(page, ".own")[0])
    page.click("#discard")
    expect(page.locator("#notice")).to_contain_text("does not answer")
    page.wait_for_selector("button#stock")
    assert not page.is_visible("#notice") and not page.is_visible("#hint")


def test_a_position_is_entered_by_touch(page, serve):
    def enter(zone, cards):
        page.locator(".tab").nth(zone).tap()
        for card in cards.split():
            page.wait_for_timeout(320 * (card == "KD"))  # or it would be a double tap
            page.tap(f'#pack [data-card="{card}"]')

    page.set_viewport_size(PHONE)
    page.goto(serve() + "advise")
    page.select_option("#wild", "5")
    for zone, cards in enumerate(["5S 9H 10H KD 3C QT", "KD KD 4D KC", "8S"]):
        enter(zone, cards)
    page.tap("#advise")
    expect(page.locator("#prompt")).to_contain_text("3 copies of")
    assert cards_in(page, "#prompt") == ["KD"]
    for _ in range(2):
        page.locator(".zone").nth(1).locator(".card").first.dblclick()
        page.wait_for_timeout(320)
    page.tap("#clear")
    page.tap("#undo")
    page.get_by_role("link", name="Rules").click()
    page.get_by_role("link", name="Advice").click()
    page.reload()
    page.tap("#advise")
    expect(page.locator("#advice")).to_have_attribute("data-basis", "search")
    facts = {"wild": 5, "hand": "5S 9H 10H KD 3C QT", "discards": "4D KC", "known": {1: "8S"}}
    best = fc.action_name(advise(fc.View.from_position(**facts))[0].action)
    assert cards_in(page, "#advice .better") == best.split()[1:]
    assert is_in_sight(page, "#advice .better") and "Assumed" in page.inner_text("#advice")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize(("rules", "game"), [({}, "five-crowns"), ({"jokers": 0}, "house")])
def test_advice_keeps_the_house_rules_but_offers_every_round(page, serve, rules, game):
    page.goto(serve({"rounds": [3, 4]} | rules) + "advise")
    expect(page.locator("#wild option")).to_have_count(11)
    expect(page.locator("#preset")).to_have_value(game)


def test_a_hand_that_went_out_shows_its_melds_and_a_notice_hides_no_button(page, serve):
    def melds_first(seed):
        game, greedy = fc.Game({"rounds": [3]}, seed=seed), make_agent("greedy")
        game.apply(fc.action("draw"))
        game.apply(fc.action(f"discard {game.view().drawn}"))
        for _ in range(2):
            game.apply(greedy.act(game.view()))
        return not game.over and game.view().went_out == 1

    page.set_viewport_size(PHONE)
    deal(page, serve({"rounds": [3]}, seed=next(filter(melds_first, range(100)))))
    page.click("button#stock")
    page.locator(".own .card.drawn").click()
    page.click("#discard")
    expect(page.locator(".rivals .meld .card")).to_have_count(3)
    page.click("button#stock")
    page.wait_for_selector("#discard")
    page.evaluate("import('./static/server.js').then((m) => m.showNotice('trouble '.repeat(40)))")
    assert is_in_sight(page, "#discard")


@pytest.mark.parametrize("by_key", [False, True])
def test_a_card_taken_on_the_advice_page_leaves_the_pile(page, serve, by_key):
    page.set_viewport_size(PHONE)
    page.goto(serve() + "advise")
    page.select_option("#players", "6")
    for zone, cards in [(0, "9H 10H KD"), (1, "4C JH"), (0, "")]:
        page.locator(".tab").nth(zone).tap()
        for card in cards.split():
            page.tap(f'#pack [data-card="{card}"]')
    page.wait_for_timeout(320)
    if by_key:
        page.tap('#pack [data-card="JH"]')
    page.tap("#take")
    assert cards_in(page, "#zones") == ["10H", "4C", "9H", "JH", "KD"]
    assert is_in_sight(page, ".tab, #prompt, #pack .card")
    page.tap("#advise")
    expect(page.locator("#advice")).to_contain_text("You have just taken")
    page.tap('.zone [data-card="JH"]')
    assert cards_in(page, ".zone:nth-child(2)") == ["4C", "JH"]


def test_advice_and_rules_follow_each_other(page, serve):
    deal(page, serve())
    page.get_by_role("link", name="Advice").click()
    page.select_option("#preset", "three-thirteen")
    page.get_by_role("link", name="Rules").click()
    expect(page.locator("#rules")).to_contain_text("even out of sequence")
    page.select_option("#preset", "three-thirteen-classic")
    expect(page.locator("#rules")).not_to_contain_text("even out of sequence")
    page.get_by_role("link", name="Advice").click()
    expect(page.locator("#preset")).to_have_value("three-thirteen-classic")


@pytest.mark.parametrize("size", [(375, 553), (640, 360), (1280, 720)])
def test_a_hint_hides_no_pile_and_the_end_shows_the_totals(page, serve, size):
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    deal(page, serve({"rounds": [13], "max_turns": 1, "last_turn": False}, ["greedy"] * 3))
    page.click("#ask-hint")
    expect(page.locator("#hint")).to_have_attribute("data-basis", "search")
    assert is_in_sight(page, "#hint h3, .piles .card, .own .card, #ask-hint")
    page.click("#stock")
    page.locator(".own .drawn").click()
    page.click("#discard")
    page.wait_for_selector(".review")
    assert is_in_sight(page, ".final, .own .card, #open-review")
    assert all(str(total) in page.inner_text(".final") for total in totals_in(page))


def test_the_form_offers_easy_bots_and_a_short_game(page, serve):
    page.goto(serve())
    page.wait_for_selector("#setup[open]")
    assert {
        each.split()[0]
        for each in page.locator("#opponents option").all_inner_texts()
        if "(" in each
    } == set(BUILT_IN)
    page.select_option("#opponents select", label="greedy (easy)")
    page.select_option("#length", label="Quick, 3 rounds")
    page.click("#deal")
    expect(page.locator("#table h2")).to_contain_text("Round 1 of 3")


def test_each_fault_has_its_own_line(page, serve, tmp_path):
    (tmp_path / "bot.py").write_text("class Bot:\n def act(self, view):\n  raise KeyError")
    page.set_viewport_size(PHONE)
    deal(
        page,
        serve(
            {"rounds": [13], "max_turns": 1, "last_turn": False},
            [f"{tmp_path}/bot.py:Bot"] * 3,
            seed=1,
        ),
    )
    page.click("button#stock")
    page.locator(".own .drawn").click()
    page.click("#discard")
    page.wait_for_selector("#save")
    page.get_by_text("3 bots failed").click()
    expect(page.locator("#notice p")).to_contain_text(["KeyError"] * 3)


def test_the_review_of_a_removed_game_is_a_page_that_leads_back(page, serve, tmp_path):
    page.goto(serve(folder=tmp_path) + "games/removed")
    expect(page.locator("p").first).to_have_text("There is no kept game named 'removed'.")
    page.get_by_role("link").click()
    expect(page.locator("#whereabouts")).to_contain_text("There are none yet")


def play_one_turn(page):
    page.click("button#stock")
    page.locator(".own .drawn").click()
    page.click("#discard")


ONE_TURN = {"rounds": [9], "max_turns": 1, "last_turn": False}


def test_a_second_browser_follows_the_table(page, new_page, serve):
    deal(page, url := serve({"rounds": [9]}))
    page.wait_for_selector("button#stock")
    other = new_page()
    other.goto(url)
    expect(other.locator(".own .card")).to_have_count(9)
    page.click("button#stock")
    expect(other.locator(".own .card")).to_have_count(10)


def test_save_gives_the_game_on_the_page_and_not_the_latest(page, new_page, serve, tmp_path):
    deal(page, url := serve(ONE_TURN, folder=tmp_path / "games"))
    play_one_turn(page)
    address, totals = page.get_attribute("#save", "href"), totals_in(page)
    page.click("#again")
    page.click("#deal")
    play_one_turn(page)
    page.wait_for_selector("#save")
    assert totals_in(page) != totals
    restarted = serve(ONE_TURN, folder=tmp_path / "games")
    for table in (url, restarted):
        assert tuple(page.request.get(table + address).json()["totals"]) == totals


def test_enter_goes_on_after_a_hint_and_at_the_end_but_skips_no_hands(page, serve):
    deal(page, serve(ONE_TURN | {"rounds": [8, 9]}, seed=3))
    page.click("button#stock")
    page.locator(".own .drawn").click()
    page.click("#ask-hint")
    page.wait_for_selector("#hint h3")
    page.clock.install()
    page.keyboard.press("Enter")
    page.wait_for_selector("#next-round")
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 0.2)
    page.keyboard.press("Enter")
    assert page.get_attribute("body", "aria-busy") == "false" and page.is_visible("#next-round")
    page.clock.run_for(1000)
    page.clock.resume()
    page.keyboard.press("Enter")
    play_one_turn(page)
    page.wait_for_selector("#save")
    page.wait_for_timeout(800)
    page.keyboard.press("Enter")
    page.wait_for_url("**/games/*")


def test_on_a_sideways_phone_a_last_turn_and_the_piles_are_in_sight(page, serve):
    def rival_goes_out(seed):
        game, greedy = fc.Game({"rounds": [3]}, 4, seed=seed), make_agent("greedy")
        game.apply(fc.action("draw"))
        game.apply(fc.action(f"discard {game.view().drawn}"))
        while not game.over and game.player != 0:
            game.apply(greedy.act(game.view()))
        return not game.over and game.view().went_out is not None

    page.set_viewport_size({"width": 640, "height": 360})
    deal(page, serve({"rounds": [3]}, ["greedy"] * 3, seed=next(filter(rival_goes_out, range(99)))))
    play_one_turn(page)
    page.wait_for_selector(".warning")
    page.wait_for_selector("button#stock")
    assert is_in_sight(page, ".piles .card, .banner.warning, .own .card")


def test_on_the_advice_page_a_drawn_card_joins_the_hand_and_a_take_survives_a_change(page, serve):
    page.goto(serve() + "advise")
    for zone, cards in [(0, "9H 10H KD"), (1, "4C JH")]:
        page.locator(".tab").nth(zone).tap()
        for card in cards.split():
            page.tap(f'#pack [data-card="{card}"]')
    page.tap("#advise")
    page.wait_for_selector("#advice h3")
    page.tap('#pack [data-card="5S"]')
    assert cards_in(page, ".zone:first-child") == ["10H", "5S", "9H", "KD"]
    page.tap("#undo")
    page.tap("#take")
    page.tap('.zone [data-card="KD"]')
    page.tap('#pack [data-card="QD"]')
    expect(page.locator("#prompt")).to_have_text("You took your last card from the pile.")
