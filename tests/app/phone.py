"""Work the companion's page as a person with a phone would."""

from helpers import cards_in, is_in_sight
from playwright.sync_api import expect

PHONE = {"width": 360, "height": 640}
SETTLED_ADVICE = "#tip:is([data-basis=search], [data-basis=exact], [data-basis=counted])"
_BUTTONS = {"take": "#take", "go_out": "#went-out", "next_round": "#next-round", "done": "#done"}
_DOUBLE_TAP_MS = 320


def settle(page):
    """Wait until the server has answered all that the page has sent."""
    page.wait_for_selector("body[aria-busy=false]")


def tap(page, selector, wait=True):
    """As a finger would: only on what is in sight, and not twice at once in one place."""
    target = page.locator(selector).first
    target.wait_for()
    assert is_in_sight(page, f"{selector} >> nth=0"), selector
    # The page may redraw a node between its finding and its measuring.
    boxes = (target.bounding_box() for _ in range(100))
    box = next(filter(None, boxes))
    last = getattr(page, "last_tap", (0, 0))
    page.last_tap = x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    if abs(x - last[0]) < 13 and abs(y - last[1]) < 13:
        page.wait_for_timeout(_DOUBLE_TAP_MS)
    page.mouse.click(x, y)
    if wait:
        settle(page)


def key(card):
    return f'#pack [data-card="{card}"]'


def score_field(page, seat):
    return page.locator(f'.score[data-seat="{seat}"] input')


def perform(page, step):
    """Enter one of the steps that `real_table.entries` gives."""
    if step["kind"] == "score":
        score_field(page, step["seat"]).fill(str(step["points"]))
        page.click("#title")
        settle(page)
    elif step["kind"] == "hand":
        tap(page, f'.score[data-seat="{step["seat"]}"] button')
        for card in step["cards"]:
            tap(page, key(card))
        tap(page, "#done")
        page.wait_for_selector(".score")
    elif step["kind"] == "draw":
        tap(page, "#drew")
        tap(page, key(step["card"]))
    elif "card" not in step:
        tap(page, _BUTTONS[step["kind"]])
    elif page.get_attribute("#board", "data-phase") == "own_discard":
        tap(page, f'#hand [data-card="{step["card"]}"]')
    else:
        is_twin = page.is_visible("#take") and cards_in(page, "#take") == [step["card"]]
        tap(page, key(step["card"]))
        if is_twin:
            tap(page, "#twin")


def perform_all(page, moves):
    """Enter steps that are written as "deal 4S 5S KC, turn_up 9D, take"."""
    for kind, *cards in map(str.split, moves.split(",")):
        for fields in [{"card": card} for card in cards] or [{}]:
            perform(page, {"kind": kind} | fields)


def seat_players(page, url, names, seat):
    page.goto(f"{url}companion")
    page.select_option("#player-count", str(len(names)))
    for field, name in zip(page.locator("#names input").all(), names, strict=True):
        field.fill(name)
    page.select_option("#seat", seat)
    page.click("#deal")
    expect(page.locator("#setup")).to_be_hidden()
