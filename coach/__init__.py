"""Advice on a position, the reasons for it, and the review of a whole game."""

if __name__ != "fivecrowns_env.coach":
    raise ImportError("import this package as fivecrowns_env.coach")
