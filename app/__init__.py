"""The command line and the browser table."""

if __name__ != "fivecrowns_env.app":
    raise ImportError("import this package as fivecrowns_env.app")
