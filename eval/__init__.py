"""Tournaments, and all that is built on them."""

import lazy_loader

if __name__ != "fivecrowns_env.eval":
    raise ImportError("import this package as fivecrowns_env.eval")

# The names are in __init__.pyi.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
