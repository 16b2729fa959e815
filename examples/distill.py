"""Teach a small transformer of your own from master's values, and share it as an ONNX file.

python examples/distill.py [MINUTES [FILE]]
"""

import sys
import time

import torch
from torch import nn

import fivecrowns_env as fc
from fivecrowns_env.eval import run_tournament
from fivecrowns_env.train import Muon, save_onnx

ENCODING, TABLES, RATE, TEMPERATURE = "history-v1", 512, 6e-3, 0.5
WIDTH, HEADS, DEPTH = 48, 4, 3
SLOTS = fc.encoding(ENCODING).slots
CARDS, JOKER = 67, 66  # cards count from 1 here, and 0 is none
NUMBER = torch.arange(CARDS)
RANK, SUIT = (NUMBER + 4) // 5, (NUMBER + 4) % 5
# How two plain cards stand: 1 to 7 in one suit by their gap, 8 of one rank, 9 only of one suit.
GAP, SAME_SUIT = RANK[:, None] - RANK, SUIT[:, None] == SUIT
RELATION = torch.where(SAME_SUIT, torch.where(GAP.abs() <= 3, GAP + 4, 9), 8 * (GAP == 0))
RELATIONS = 11  # the last is for a pair with a wild in it


def part(seen: torch.Tensor, name: str) -> torch.Tensor:
    return seen[:, SLOTS[name].start : SLOTS[name].stop]


class Block(nn.Module):
    """Its attention is a sigmoid and not a softmax, so that a card can count its partners."""

    def __init__(self) -> None:
        super().__init__()
        self.norm, self.heads = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH // 2)
        self.mix = nn.Sequential(
            nn.Linear(3 * WIDTH // 2, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH)
        )
        self.bias = nn.Parameter(3 * torch.randn(HEADS, RELATIONS) - 2)

    def forward(
        self, cards: torch.Tensor, relations: torch.Tensor, held: torch.Tensor
    ) -> torch.Tensor:
        own = self.norm(cards)
        query, key, value = self.heads(own).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        bias = (self.bias @ relations).unflatten(2, (held.shape[1], -1))
        attention = (query @ key.transpose(2, 3) / 4 + bias).sigmoid()
        heard = (attention @ (value * held[:, None, :, None])).transpose(1, 2).flatten(2)
        return cards + self.mix(torch.cat([own, heard], 2))


class Student(nn.Module):
    """A token for each card in the hand, and for the top discard before a draw."""

    def __init__(self) -> None:
        super().__init__()
        self.card, self.table = nn.Linear(RELATIONS + 7, WIDTH), nn.Linear(15, WIDTH)
        self.blocks = nn.ModuleList(Block() for _ in range(DEPTH))
        self.out = nn.Linear(WIDTH, 2)
        self.register_buffer("relation", RELATION.flatten())

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        seen = observations.long()
        wild, drawing, hand = part(seen, "wild"), part(seen, "phase") == 1, part(seen, "hand")
        last = torch.where(drawing, part(seen, "top_discard"), hand[:, -1:])
        cards = torch.cat([hand[:, :-1], last], 1)
        offered = torch.cat([torch.zeros_like(hand[:, :-1]), drawing.long()], 1)
        rank, held = (cards + 4) // 5, (cards > 0).float()
        is_wild = (rank == wild) | (cards == JOKER)
        kinds = self.relation[cards[:, :, None] * CARDS + cards[:, None]]
        kinds = torch.where(is_wild[:, :, None] | is_wild[:, None], RELATIONS - 1, kinds)
        every = torch.arange(RELATIONS, device=seen.device)
        relations = (kinds.flatten(1)[:, None] == every[:, None]).float()
        partners = (relations.unflatten(2, kinds.shape[1:]) * held[:, None, None]).sum(3) / 2

        next_known = part(seen, "seats")[:, 18:22]  # the first that the next player picked up
        wanted = self.relation[cards[:, :, None] * CARDS + next_known[:, None]] * (
            next_known[:, None] > 0
        )
        feeds = [(wanted == 8).sum(2), ((wanted > 1) & (wanted < 7)).sum(2)]
        own = [rank * ~is_wild / 4 - 2, is_wild, cards == JOKER, offered, *feeds, held]
        own = torch.cat([partners.transpose(1, 2), torch.stack([x.float() for x in own], 2)], 2)
        table = [
            wild == every + 3,
            drawing,
            part(seen, "went_out") > 0,
            part(seen, "turns").clamp(max=30) / 8,
        ]
        table = torch.cat([x.float() for x in (*table, is_wild.long().sum(1, keepdim=True) / 2)], 1)

        tokens = self.card(own) + self.table(table)[:, None]
        for block in self.blocks:
            tokens = block(tokens, relations, held)
        throw, take = self.out(tokens).unbind(2)
        # A card's number is one less than the action that discards it. Twins share one logit.
        is_card = (cards[:, :, None] == torch.arange(1, CARDS, device=seen.device)).float()
        throws = (throw[:, None] @ is_card)[:, 0] / is_card.sum(1).clamp(min=1)
        return torch.cat([torch.zeros_like(take[:, :1]), take[:, -1:], throws], 1)


def teach(student: nn.Module, minutes: float) -> None:
    """The student makes the moves, so it is taught on the positions that it will meet."""
    rounds = [{"rounds": [cards]} for cards in range(3, 14)]
    batch = fc.BatchEnv(TABLES, rounds, encoding=ENCODING, seed=0, threads="all")
    step, optimiser = batch.reset(), Muon(student.parameters(), RATE)
    batch.action_values("master")  # compiles, off the clock
    began = time.monotonic()
    while (done := (time.monotonic() - began) / 60 / minutes) < 1:
        values = torch.from_numpy(batch.action_values("master")).float()
        targets = (values / TEMPERATURE).softmax(1)
        logits = student(torch.from_numpy(step.observation))
        logits = logits.masked_fill(torch.from_numpy(step.action_mask == 0), -1e4)
        optimiser.param_groups[0]["lr"] = RATE * max(1 - done, 0.02)
        optimiser.zero_grad()
        nn.functional.cross_entropy(logits, targets).backward()
        optimiser.step()
        step = batch.step(logits.argmax(1).numpy())


def main(minutes: float = 5, path: str = "student.onnx", deals: int = 500) -> None:
    torch.manual_seed(0)
    torch.set_flush_denormal(True)  # masked actions make many, and they are slow
    teach(student := Student(), minutes)
    save_onnx(student, path, ENCODING)
    rows = run_tournament(agents=[path, "expert"], deals=deals)["agents"]
    (row,) = (each for each in rows if each["spec"] == path)
    low, high = row["adjusted_margin_ci"]
    print(
        f"{path} has a margin of {row['adjusted_margin']:.1f} [{low:.1f}, {high:.1f}] over expert"
    )


if __name__ == "__main__":
    main(*map(float, sys.argv[1:2]), *sys.argv[2:3])
