"""`python -m fivecrowns_env`, with the same drawn seeds and keys in every run of the tests."""

import os
import random
import runpy
import secrets
import sys

if __name__ == "__main__":
    secrets.randbits = random.Random(0).getrandbits
    sys.path[0] = os.getcwd()  # as `-m` has it
    if sys.argv[1:2] == ["league"] and sys.platform != "linux":  # as conftest.py does in Python
        sys.argv.append("--trust")
    runpy.run_module("fivecrowns_env", run_name="__main__", alter_sys=True)
