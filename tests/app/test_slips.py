"""A newcomer's slips on the command line get a message that names the cure."""

import re

import pytest
from helpers import lay_out
from typer.testing import CliRunner

import fivecrowns_env as fc
from fivecrowns_env.app.cli import application

FILES = {
    "mine.py": "",
    "mine.pt": "",
    "family.toml": 'preset = "five-crowns"',
    "unquoted.toml": "declare = manual",
    "followed.json": '{"format": "fivecrowns-companion", "version": 2}',
}


@pytest.mark.parametrize(
    ("command", "cure"),
    [
        ("compare mine greedy", "Did you mean 'mine.py'?"),
        ("compare mine.pt greedy", "save_onnx"),
        ("compare ./mine.pt greedy", "save_onnx"),
        ("train family.toml", "--rules family.toml"),
        ("compare out/mine.onx greedy", ".onnx file"),
        ("tournament --agents greedy mine.py", "--agents a.py --agents b.py"),
        ("tournament family.toml", "--rules family.toml"),
        ("tournament quick --rules family", "ends in .toml"),
        ("tournament quick --rules unquoted.toml", 'Put text in "quotes"'),
        ("league .", "--out league"),
        ("replay followed.json", "Games page"),
    ],
)
def test_a_slip_is_told_its_cure(tmp_path, monkeypatch, command, cure):
    lay_out(tmp_path, FILES)
    monkeypatch.chdir(tmp_path)
    words = command.split()
    with pytest.raises(fc.FiveCrownsError, match=re.escape(cure)):
        CliRunner().invoke(application(words[:1]), words, catch_exceptions=False)
