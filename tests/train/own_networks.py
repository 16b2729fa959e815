"""Networks and a learner as users write them."""

import torch
from torch import nn

from fivecrowns_env.train import NetworkLearner, card_logits, hand_cards
from fivecrowns_env.train.learners.distill.learner import DistillLearner
from fivecrowns_env.train.learners.distill.settings import DistillSettings


class Ranks(nn.Module):
    """It sees each card's rank and how many of that rank are held, which is enough for books."""

    encoding = "raw-v1"

    def __init__(self):
        super().__init__()
        self.rate = nn.Sequential(nn.Linear(4, 16), nn.ReLU(), nn.Linear(16, 2))
        self.unused = nn.Linear(1, 1)
        self.register_buffer("scale", torch.tensor(0.2))

    def forward(self, observations):
        hand = hand_cards(observations, self.encoding)
        mates = (hand.ranks[:, :, None] == hand.ranks[:, None]).sum(2)
        inputs = [hand.ranks * self.scale, mates * hand.present, hand.wild, hand.offered]
        logits, values = self.rate(torch.stack([each.float() for each in inputs], 2)).unbind(2)
        return card_logits(hand, logits), (values * hand.present).mean(1)


class Counts(Ranks):
    """Its state is the number of moves that it has made, which is also its value."""

    state_size = 1

    def forward(self, observations, state):
        logits, values = super().forward(observations)
        return logits, state[:, 0] + 0 * values, state + 1


class Fickle(nn.Module):
    """It has dropout, attention that treats padding in two ways, and a random tensor."""

    encoding = "raw-v1"

    def __init__(self):
        super().__init__()
        self.register_buffer("codes", torch.randn(67, 8), persistent=False)
        self.attend = nn.TransformerEncoder(
            nn.TransformerEncoderLayer(8, 2, 8, batch_first=True), 1
        )
        self.rate = nn.Linear(8, 69)

    def forward(self, observations):
        hand = hand_cards(observations, self.encoding)
        cards = self.attend(self.codes[hand.cards], src_key_padding_mask=~hand.present)
        outputs = self.rate(cards.mean(1))
        return outputs[:, :68], outputs[:, 68]


class InStep(DistillLearner):
    """It fails unless two processes with different tables come to the same weights."""

    Settings = DistillSettings

    def update(self, share_done):
        steps = super().update(share_done)
        own = nn.utils.parameters_to_vector(self.network.parameters()).detach()
        both = [torch.empty_like(own) for _ in range(2)]
        torch.distributed.all_gather(both, own)
        assert torch.equal(*both)
        return steps


class CopyGreedy(NetworkLearner):
    def warm_up(self, progress, seed, logger):
        super().warm_up(progress, seed, logger)
        self.batch, self.step = self.deal_tables(self.settings.tables)

    def update(self, share_done):
        logits, _ = self.network(torch.from_numpy(self.step.observation))
        moves = self.batch.actions_of("greedy")
        self.descend(nn.functional.cross_entropy(logits, torch.from_numpy(moves)), share_done)
        self.step = self.batch.step(moves)
        return len(moves)
