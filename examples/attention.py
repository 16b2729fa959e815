"""A network with attention and memory: fivecrowns train --network examples/attention.py:Net"""

import torch
from torch import nn

from fivecrowns_env.train import card_logits, hand_cards

WIDTH = 48


class Net(nn.Module):
    encoding, state_size = "history-v1", 32

    def __init__(self) -> None:
        super().__init__()
        self.rank, self.suit = nn.Embedding(15, WIDTH), nn.Embedding(5, WIDTH)
        self.flags = nn.Linear(2, WIDTH)
        layer = nn.TransformerEncoderLayer(WIDTH, 4, 2 * WIDTH, 0, batch_first=True)
        self.attend = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
        self.remember = nn.GRUCell(WIDTH, self.state_size)
        self.recall = nn.Linear(self.state_size, WIDTH)
        self.logit, self.value = nn.Linear(WIDTH, 1), nn.Linear(self.state_size, 1)

    def forward(self, observations: torch.Tensor, state: torch.Tensor) -> tuple[torch.Tensor, ...]:
        hand = hand_cards(observations, self.encoding)
        flags = torch.stack([hand.wild, hand.offered], 2).float()
        cards = self.rank(hand.ranks) + self.suit(hand.suits) + self.flags(flags)
        cards = cards + self.recall(state)[:, None]
        cards = self.attend(cards, src_key_padding_mask=~hand.present)
        whole_hand = (cards * hand.present[:, :, None]).mean(1)
        state = self.remember(whole_hand, state)
        return card_logits(hand, self.logit(cards)[:, :, 0]), self.value(state)[:, 0], state
