"""MaskablePPO, with one small network shared by all cards."""
