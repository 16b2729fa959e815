import json
import os
import shutil
import site
import subprocess
import sys

import pytest
from helpers import ROOT

SHADOW = "raise SystemExit('the package imported a file of the user')"
BOT = "class Bot:\n    def act(self, view):\n        return view.legal_actions[-1]"


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    if not shutil.which("git"):
        pytest.skip("needs Git")
    copy = tmp_path_factory.mktemp("repository")

    def litter(folder, names):
        outputs = ["runs"] * (folder == str(ROOT))  # and not the source in eval/runs
        patterns = ".*", "__pycache__", "build", "*.egg-info", "venv", *outputs
        return shutil.ignore_patterns(*patterns)(folder, names)

    shutil.copytree(ROOT, copy, symlinks=True, ignore=litter, dirs_exist_ok=True)
    run("git", "init", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run(
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.test",
        "commit",
        "-m.",
        cwd=copy,
    )
    return copy


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_installed_beside_the_users_own_files(repository, tmp_path, source):
    pip, installed, work = [sys.executable, "-m", "pip"], tmp_path / "installed", tmp_path / "work"
    package = f"git+{repository.as_uri()}"
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "-w", tmp_path, repository)
        (package,) = tmp_path.glob("*.whl")
    run(*pip, "install", "--no-deps", "--target", installed, package)
    assert {path.name.split("-")[0] for path in installed.iterdir()} == {"bin", "fivecrowns_env"}
    shipped = {path.name for path in (installed / "fivecrowns_env").rglob("*")}
    for folder in (
        "agents/weights",
        "app/web/static",
        "eval/replay/static",
        "eval/report",
        "configs",
    ):
        assert {path.name for path in (ROOT / folder).glob("*.*")} <= shipped

    work.mkdir()
    for name, text in (("train", SHADOW), ("eval", SHADOW), ("agents", BOT)):
        (work / f"{name}.py").write_text(text)
    # -S leaves out the editable install of the checkout, so only this copy can answer.
    path = os.pathsep.join([str(installed), *site.getsitepackages()])
    command = [sys.executable, "-S", "-m", "fivecrowns_env", "tournament", "--deals", 2, "--json"]
    flags = ["--agents", "agents.py:Bot", "--agents", "greedy", "--out", "out", "--workers", 1]
    results = json.loads(run(*command, *flags, cwd=work, env=os.environ | {"PYTHONPATH": path}))
    assert [(agent["games"], agent["faults"]) for agent in results["agents"]] == [(4, 0)] * 2


def test_a_clone_without_symlinks_runs_from_its_root(repository, tmp_path):
    run("git", "clone", "-c", "core.symlinks=false", repository, tmp_path)
    assert (tmp_path / "fivecrowns_env" / "agents").is_file()
    program = (
        "import fivecrowns_env, gymnasium, fivecrowns_env.agents as agents;"
        "gymnasium.make('FiveCrowns-v0', encoding='raw-v1').reset(seed=0); print(agents.__file__)"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(site.getsitepackages())}
    printed = run(sys.executable, "-S", "-c", program, cwd=tmp_path, env=environment)
    assert printed.strip() == str(tmp_path / "agents" / "__init__.py")
