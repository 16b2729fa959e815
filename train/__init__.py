"""Training. These names need the `train` extra, and import torch only when they are used."""

import lazy_loader

if __name__ != "fivecrowns_env.train":
    raise ImportError("import this package as fivecrowns_env.train")

# The names are in __init__.pyi.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
