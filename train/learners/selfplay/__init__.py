"""Self-play by magnetic mirror descent, with one policy in every seat and no teacher."""
