import os
import random
import secrets
import signal
import sys
import types

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from fivecrowns_env._util import config_files
from fivecrowns_env.agents.outside.processes.confinement import why_unconfinable
from fivecrowns_env.eval.classroom.settings import LeagueSettings
from fivecrowns_env.eval.runs.storage import opening

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def own_data_folder(tmp_path_factory):
    """So that no test's game lands among the developer's own."""
    os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("data"))


@pytest.fixture(autouse=True, scope="session")
def drawn_seeds():
    """In this process, every run draws the seed 0, and every league one key. A test may undo that.

    `helpers.COMMAND` does the like for a command in another process.
    """
    key = int("5a" * 32, 16)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(config_files, "secrets", types.SimpleNamespace(randbits=lambda _: 0))
        patch.setattr(opening, "secrets", types.SimpleNamespace(randbits=lambda _: key))
        yield


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call():
    """Each new environment gets a new fork server, and pytest's variable differs in every test."""
    os.environ.pop("PYTEST_CURRENT_TEST", None)


pytest_fixture_setup = pytest_pyfunc_call


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """Start each test from the same state of every source of randomness that has no seed.

    Two unseeded environments or spaces still differ, but in the same way in every run.
    """
    secrets.randbits = np.random.bit_generator.randbits = random.Random(0).getrandbits
    random.seed(0)
    np.random.seed(0)
    if "torch" in sys.modules:
        sys.modules["torch"].default_generator.manual_seed(0)


@pytest.fixture(autouse=True, scope="session")
def trust_where_nothing_confines():
    """So that the leagues' other tests run on every system."""
    if why_unconfinable():
        LeagueSettings.model_fields["trust"].default = True
        LeagueSettings.model_rebuild(force=True)


def pytest_collection_modifyitems(items):
    """Long tests first and short ones last, so that no worker is left to finish alone."""
    items.sort(key=lambda item: {"train": -1, "engine": 1}.get(item.path.parent.name, 0))
