import json
import os
import shutil
import stat
import subprocess
import sys

import pytest
from helpers import COMMAND, ROOT, SAMPLES, cli, posix_only

from fivecrowns_env._util.files import replacing, write_text

ODD = os.fsdecode(b"caf\xe9") if sys.platform == "linux" else ""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's file systems")


@linux_only
@pytest.mark.slow
def test_a_name_that_is_not_utf8_loses_nothing_of_a_tournament(tmp_path):
    shutil.copy(ROOT / "examples/my_bot.py", tmp_path / f"{ODD}.py")
    (tmp_path / f"{ODD}.toml").write_text("rounds = [3]")
    spec = f"{ODD}.py:MyBot"
    flags = ["--agents", spec, "--agents", "random", "--rules", f"{ODD}.toml", "--workers", 1]
    for deals in (1, 2):
        cli("tournament", *flags, "--deals", deals, "--out", ODD, cwd=tmp_path)
    results = json.loads((tmp_path / ODD / "results.json").read_text())
    assert {agent["spec"]: agent["games"] for agent in results["agents"]} == {
        ascii(spec)[1:-1]: 4,
        "random": 4,
    }
    assert "caf\\udce9.py" in (tmp_path / ODD / "report.html").read_text()
    cli("replay", ODD, "--game", 1, "--save", f"{ODD}.json", cwd=tmp_path)
    assert "caf\\udce9.py" in cli("replay", f"{ODD}.json", cwd=tmp_path).stdout


@linux_only
def test_training_refuses_at_once_a_folder_that_tensorboard_cannot_use(tmp_path):
    assert "plain name" in cli("train", "--out", tmp_path / ODD, status=2).stderr
    assert not list(tmp_path.iterdir())


@posix_only
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_saving_over_a_file_keeps_its_mode(tmp_path, mode):
    path = tmp_path / "game.json"
    write_text(path, "old")
    path.chmod(mode)
    with replacing(path) as partial:
        partial.write_text("new")
        assert stat.S_IMODE(partial.stat().st_mode) & ~mode == 0
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", mode)


def run_into(output, *arguments):
    run = subprocess.run([*COMMAND, *arguments], stdout=output, stderr=subprocess.PIPE, text=True)
    return run.returncode, run.stderr.splitlines()[-1:]


@linux_only
@pytest.mark.parametrize("arguments", ["--help", "score --wild 7 9D 7C JD --json"])
def test_output_to_a_full_disk_is_an_error(arguments):
    with open("/dev/full", "w") as full:
        outcome = run_into(full, *arguments.split())
    assert outcome == (2, ["error: cannot write to standard output: No space left on device"])


@posix_only
def test_output_to_a_closed_pipe_fails_without_a_message():
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as pipe:
        outcome = run_into(pipe, "--version")
    assert outcome == (2, [])


@posix_only
@pytest.mark.parametrize("room", [10, 100_000])  # for TensorBoard's first event, or a checkpoint
@pytest.mark.slow
def test_a_full_disk_under_training_is_an_error_that_loses_nothing(tmp_path, room):
    import resource

    out = shutil.copytree(SAMPLES / "training-v1", tmp_path / "out")
    before = (out / "checkpoint.safetensors").read_bytes()
    run = cli(
        *("train", SAMPLES / "training-v1.toml", "--out", out, "--steps", 1024),
        status=2,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert "File too large" in run.stderr.splitlines()[-1]
    assert (out / "checkpoint.safetensors").read_bytes() == before
    assert not list(out.glob(".*partial*"))
