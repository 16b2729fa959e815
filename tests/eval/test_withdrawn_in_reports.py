"""A withdrawn bot has no rank in any table, page or history."""

import csv
import re
import tarfile

import pytest
from helpers import SAMPLES

from fivecrowns_env.eval import run_tournament
from fivecrowns_env.eval.report import tables
from fivecrowns_env.eval.results import results_of
from fivecrowns_env.eval.runs.storage.opening import open_results


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A tournament in which bfb0bb5 twice withdrew broken.py but ranked it, now run again."""
    home = tmp_path_factory.mktemp("withdrawn")
    with tarfile.open(SAMPLES / "bfb0bb5.tar.xz") as archive:
        archive.extractall(home, filter="data")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        run_tournament(out="tournament", workers=1)
    return home / "tournament"


def test_no_table_ranks_it(folder):
    with open_results(folder) as store:
        results = results_of(store, 35, "round-robin")
    for rows_of in (tables.standings_rows, tables.played_rows, tables.seat_rows):
        rows = rows_of(results)
        assert [row["#"] for row in rows] == ["1", "2", "3", "-"]
        assert rows[-1]["agent"] == "broken.py"
    last_row = tables.head_to_head_rows(results)[-1]
    assert list(last_row) == ["agent", "1", "2", "3", "vs broken.py"]
    assert last_row["agent"] == "- broken.py"


def test_the_page_puts_no_number_beside_its_name(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert set(re.findall(r'<span class="rank">([^<]*)</span> broken.py', page)) == {"-"}
    assert re.findall(r'<th title="broken.py">([^<]+)</th>', page) == ["-"]
    assert "●</span> broken.py" in page
    assert "●</span> 3. shaky.py" in page


def test_the_history_ranks_it_neither_now_nor_in_the_tables_of_an_earlier_release(folder):
    with open(folder / "history.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["run"] for row in rows} == {"0", "1", "2"}
    assert {row["of"] for row in rows} == {"3"}
    for row in rows:
        is_withdrawn = row["name"] == "broken.py"
        assert (row["rank"] == "") == (row["figure"] == "") == is_withdrawn


def test_the_page_says_what_a_fault_costs(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "A game in which a bot faults counts as lost by at least 35 points." in page
