"""Train in several processes at once, on one machine or under `torchrun`."""
