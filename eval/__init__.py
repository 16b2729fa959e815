"""Tournaments."""

if __name__ != "fivecrowns_env.eval":
    raise ImportError("import this package as fivecrowns_env.eval")
