"""`python -m fivecrowns_env` is the `fivecrowns` command."""

from importlib import import_module

import_module("fivecrowns_env.app.cli").main()
