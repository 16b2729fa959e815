"""The compiled steps of exact solving, which are all made by the engine."""
