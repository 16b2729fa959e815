"""From outcomes to figures, intervals and verdicts."""
