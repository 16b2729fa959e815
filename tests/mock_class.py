"""A made-up class of 30, with the usual accidents, as each system would export it."""

import io
import json
import zipfile
from typing import NamedTuple

BOT = """
import fivecrowns_env as fc
class Bot:
    def act(self, view):
        if view.phase == "draw":
            return "take" if (view.discards[-1].rank or 0) <= {} else "draw"
        return f"discard {{fc.best_discard(view.hand, view.wild, view.rules)[0]}}"
"""
GREEDY = """
from fivecrowns_env.agents import make_agent
class Mine:
    def __init__(self):
        self.inner = make_agent("greedy")
    def act(self, view):
        return self.inner.act(view)
"""


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def notebook(*cells):
    code = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    return json.dumps({"nbformat": 4, "cells": [{"cell_type": "markdown", "source": "#"}, *code]})


def bot(number):
    return f"VERSION = {number}\n" + BOT.format(number % 6)


class Student(NamedTuple):
    name: str
    id: str
    files: dict
    status: str = "played"
    says: str = ""  # in the cause


def students():
    cases = [
        ({"bot.py": bot(0)},),
        ({"My Bot (1).py": "# copied\r\n" + bot(0).replace("\n", "\r\n")},),
        ({"bot.py": GREEDY, "report.pdf": "%PDF"},),
        ({"hw.zip": zipped({"hw/src/bot.py": bot(3), "__MACOSX/hw/src/._bot.py": "\0"})},),
        ({"hw.zip": zipped({"inner.zip": zipped({"a\\b\\bot.py": bot(4)})})},),
        ({"hw.ipynb": notebook("%pip install x", bot(5), "raise SystemExit('it ran')")},),
        ({"hw.ipynb": notebook("%%writefile bot.py\n" + bot(6), "!fivecrowns check bot.py")},),
        ({"agent.py": "import helper\n" + bot(7), "helper.py": "", "test_agent.py": bot(99)},),
        ({"bot.py": "\ufeff" + bot(8) + "\nprint('student 9008008')"},),
        (
            {
                "hw.zip": zipped(
                    {"bot.py": "open('w.txt')\n" + bot(9), "w.txt": "", "old/bot.py": "?"}
                )
            },
        ),
        ({"one.py": bot(10), "two.py": bot(11)}, "rejected", "one.py, two.py"),
        ({"hw.zip": zipped({"v1/bot.py": bot(1), "v2/bot.py": bot(2)})}, "rejected", "v2/bot.py"),
        ({"hw.zip": zipped({"me.py": bot(1), "me (1).py": bot(2)})}, "rejected", "2 bots"),
        ({"bot.py.txt": bot(13)}, "rejected", "only bot.py.txt"),
        ({"9008014_essay.pdf": "%PDF"}, "rejected", "called bot.py"),
        ({"bot.py": "class Bot:\n  def act(self, view)"}, "rejected", "SyntaxError"),
        ({"bot.py": "import absent\n" + bot(16)}, "rejected", "absent"),
        ({"hw.zip": zipped({"bot.py": bot(17)})[:-30]}, "rejected", "plain zip"),
        ({"hw.zip": zipped({"../../../escaped.py": bot(18)})}, "rejected", "outside its folder"),
        ({"hw.ipynb": "{"}, "rejected", "Save it again"),
        ({"bot.py": "class Bot:\n  def act(self, view):\n    1 / 0"}, "withdrawn", "ZeroDivision"),
    ]
    cases += [({"bot.py": bot(number)},) for number in range(len(cases), 30)]
    names = [f"Pupil {chr(65 + number // 26)}{chr(65 + number % 26)}" for number in range(27)]
    names += ["Zoë Ñandú", "Pupil AA", "=Formula Name"]
    return [
        Student(name, f"9008{number:03}", *case)
        for number, (name, case) in enumerate(zip(names, cases, strict=True))
    ]


def canvas(class_):
    files = {}
    for number, (name, id_, own, *_) in enumerate(class_):
        prefix = (
            "".join(filter(str.isalnum, name)).lower() + "_LATE" * (number % 9 == 3) + f"_{id_}"
        )
        for place, (file, data) in enumerate(own.items()):
            resubmitted = file.replace(".py", "-1.py") if number % 7 == 0 else file
            files[f"{prefix}_{5000 + place}_{resubmitted}"] = data
        if number == 21:
            files[f"{prefix}_999_bot.py"] = "an earlier version"
    return zipped(files)


def moodle(class_, folders=True):
    files = {}
    for number, (name, id_, own, *_) in enumerate(class_):
        joint = ("_/" if number % 2 else "/") if folders else "_"
        files |= {f"{name}_{id_}_assignsubmission_file{joint}{f}": data for f, data in own.items()}
    name, id_, *_ = class_[0]
    return zipped(files | {f"{name}_{id_}_assignsubmission_onlinetext/onlinetext.html": "hello"})


def gradescope(class_):
    files, metadata = {}, "---\n"
    for number, (name, id_, own, *_) in enumerate(class_):
        files |= {f"submission_{700 + number}/{file}": data for file, data in own.items()}
        metadata += (
            f"submission_{700 + number}:\n  :submitters:\n  - :name: '{name}'\n    :sid: '{id_}'\n"
            f"    :email: s{number}@example.test\n  :created_at: 2026-10-01 10:00:00.000000000 Z\n"
        )
    files["submission_metadata.yml"] = metadata
    return zipped({f"assignment_41_export/{name}": data for name, data in files.items()})
