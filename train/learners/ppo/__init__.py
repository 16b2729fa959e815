"""PPO in one seat, against fixed agents and earlier selves."""
