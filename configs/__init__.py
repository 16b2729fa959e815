"""Ready-made tournaments, training runs and house rules."""

if __name__ != "fivecrowns_env.configs":
    raise ImportError("import this package as fivecrowns_env.configs")
