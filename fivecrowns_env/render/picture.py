"""A seat's view as a picture. Suits are drawn as shapes, so no font needs to have them."""

import functools
import io
import math
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from fivecrowns_env.cards import Card
from fivecrowns_env.render.text import hand_layout, points_text, round_title
from fivecrowns_env.seat_state import SeatState

SIZE = 960, 544  # video codecs want multiples of 16
_FELT, _PAPER, _GOLD, _BACK = "#14503c", "#fffdf7", "#ffd45e", "#4b2d7f"
_INKS = {"S": "#1d1d24", "H": "#c81e32", "D": "#1560c0", "C": "#14783c", "T": "#b56a00"}
_WIDTH, _HEIGHT = 56, 80
_SMOOTHING = 3


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _draw_suit(draw: ImageDraw.ImageDraw, suit: str, x: float, y: float, radius: float) -> None:
    def polygon(points: Sequence[tuple[float, float]]) -> None:
        draw.polygon([(x + dx * radius, y + dy * radius) for dx, dy in points], _INKS[suit])

    if suit == "D":
        polygon([(0, -1), (0.75, 0), (0, 1), (-0.75, 0)])
    elif suit == "T":
        rays = [(step * math.pi / 5, 0.45 if step % 2 else 1.1) for step in range(10)]
        polygon([(length * math.sin(angle), -length * math.cos(angle)) for angle, length in rays])
    elif suit == "C":
        for dx, dy in ((0, -0.5), (-0.5, 0.2), (0.5, 0.2)):
            draw.circle((x + dx * radius, y + dy * radius), 0.46 * radius, _INKS[suit])
    else:  # a spade is a heart upside down
        way, angles = 1 if suit == "S" else -1, [step * math.pi / 24 for step in range(48)]
        rises = [13 * math.cos(t) - 5 * math.cos(2 * t) - 2 * math.cos(3 * t) for t in angles]
        polygon(
            [(math.sin(t) ** 3, way * rise / 16) for t, rise in zip(angles, rises, strict=True)]
        )
    if suit in "SC":
        polygon([(0, -0.2), (0.3, 1.1), (-0.3, 1.1)])


@functools.cache
def _face(card: Card | None, is_wild: bool, height: int) -> Image.Image:
    """One card, or with None its back."""
    wide, tall = _WIDTH * _SMOOTHING, _HEIGHT * _SMOOTHING
    image = Image.new("RGB", (wide, tall), _FELT)
    draw = ImageDraw.Draw(image)
    fill = _BACK if card is None else _GOLD if is_wild else _PAPER
    draw.rounded_rectangle((0, 0, wide - 1, tall - 1), 18, fill, _PAPER, 6)
    if card is not None and card.suit is None:
        draw.text((wide / 2, 100), "JK", _BACK, _font(90), "mm")
    elif card is not None and card.suit:
        draw.text((wide / 2, 54), card[:-1], _INKS[card.suit], _font(84), "mm")
        _draw_suit(draw, card.suit, wide / 2, 144, 42)
    if is_wild:
        draw.text((wide / 2, 214), "WILD", _BACK, _font(34), "mm")
    return image.resize((height * _WIDTH // _HEIGHT, height), Image.Resampling.LANCZOS)


def view_picture(view: SeatState) -> Image.Image:
    image = Image.new("RGB", SIZE, _FELT)
    draw = ImageDraw.Draw(image)

    def lay(cards: Sequence[Card | None], x: int, y: int, height: int = _HEIGHT) -> int:
        for card in cards:
            face = _face(card, card is not None and card.is_wild(view.wild), height)
            image.paste(face, (x, y))
            x += face.width + 3
        return x

    def write(text: str, x: int, y: int, *, stressed: bool = False) -> None:
        draw.text((x, y), text, _GOLD if stressed else _PAPER, _font(18))

    def write_seat(seat: int, y: int, extra: str = "") -> None:
        note = ", out" * (seat == view.went_out)
        text = f"Seat {seat}: total {view.totals[seat]}{note}{extra}"
        write(text, 24, y, stressed=seat == view.player and not view.over)

    status = "game over" if view.over else f"seat {view.player} to {view.phase}"
    write(f"{round_title(view.round, view.wild, len(view.rules.rounds))}: {status}", 24, 16)
    for row in range(view.players - 1):
        seat, y = (view.seat + 1 + row) % view.players, 54 + 50 * row
        write_seat(seat, y + 12)
        hidden = [None] * (view.hand_sizes[seat] - len(view.known[seat]))
        lay([*view.known[seat], *hidden], 230, y, 46)
    lay([None] * bool(view.stock_size), 790, 190)
    lay(view.discards[-1:], 870, 190)
    write(f"Stock: {view.stock_size}", 790, 280)
    layout, x = hand_layout(view), 24
    write_seat(view.seat, 414, f". This hand: {points_text(view)}")
    for group in (*layout.melds, layout.loose):
        x = lay(group, x, 444) + 18
    return image


def view_png(view: SeatState) -> bytes:
    content = io.BytesIO()
    view_picture(view).save(content, "PNG")
    return content.getvalue()
