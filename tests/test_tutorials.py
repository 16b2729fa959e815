"""Follow each tutorial: save its files, run its commands, and compare what they print."""

import re
import shlex

from helpers import ROOT, cli, confining, lay_out

BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```', re.DOTALL | re.MULTILINE)
LEFT_OUT = "..."


def words_of(text):
    """Return a text without its layout, which depends on the system and on the figures."""
    return " ".join(re.sub(r"─+", " ", text).replace("\\", "/").split())


def without_figures(text):
    return re.sub(r"-?\d[\d,]*(\.\d+)?", "N", words_of(text))


def follow(name, folder, further_flags=None, failing=None):
    """List each output that the page shows, beside what its commands really printed."""
    page = (ROOT / "docs" / "tutorials" / name).read_text("utf-8")
    outputs = []
    printed = ""
    for language, title, text in BLOCK.findall(page):
        if title:
            lay_out(folder, {title: text})
        elif language == "text":
            outputs.append((text, printed))
        else:
            assert language == "sh"
            printed = ""
            for line in text.splitlines():
                program, *arguments = shlex.split(line)
                assert program == "fivecrowns"
                if further_flags:
                    arguments += further_flags(arguments)
                status = 1 if arguments[0] == failing else 0
                printed += cli(*arguments, cwd=folder, status=status).stdout
    return outputs


def assert_outputs_match(outputs, count, simplify):
    assert len(outputs) == count
    for shown, printed in outputs:
        for passage in shown.split(f"{LEFT_OUT}\n"):
            assert simplify(passage) in simplify(printed)


def test_the_tutorial_of_a_bot_prints_the_figures_that_it_shows(tmp_path):
    assert_outputs_match(follow("bot.md", tmp_path), 5, words_of)


@confining
def test_the_tutorial_of_a_class_prints_what_it_shows(tmp_path):
    def fewer_deals(arguments):
        return ["--baseline-deals", "20"] if arguments[0] == "league" else []

    def simplify(text):
        # The starter and greedy are equals, so either may come first.
        return re.sub(r"\b(ann|greedy)\b", "equal", without_figures(text))

    first_league, check, second_league = follow("class.md", tmp_path, fewer_deals, failing="check")
    assert_outputs_match([check], 1, words_of)
    assert_outputs_match([first_league, second_league], 2, simplify)
    _, printed = first_league
    marks = r"ann played 60 .* bo played [789]\d.* cy withdrawn 0 .* di played [\d.]+ \["
    assert re.search(marks, words_of(printed))


def test_the_tutorial_of_a_network_prints_what_it_shows(tmp_path):
    lay_out(tmp_path, {"tinier.toml": 'preset = "tiny"\nranks = [4, 7]\nmax_turns = 1'})

    def shorter(arguments):
        flags = {"train": "--steps 2000 --set eval_deals=10", "benchmark": "--deals 3"}
        words = flags.get(arguments[0], "").split()
        if "tiny" in arguments and "greedy" not in arguments:
            words += ["--rules", "tinier.toml"]
        return words

    outputs = follow("network.md", tmp_path, shorter)
    assert_outputs_match(outputs[:1], 1, words_of)  # no training went into this one
    assert_outputs_match(outputs[1:], 4, without_figures)
