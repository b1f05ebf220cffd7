"""HTML reports."""

import pytest
from result_examples import get_result


@pytest.fixture(scope="module")
def report_path(tmp_path_factory):
    return get_result("race").report(tmp_path_factory.mktemp("report") / "race.html")


def test_labels_are_escaped(report_path):
    for html in (report_path.read_text(encoding="utf-8"), get_result("race")._repr_html_()):
        assert "&lt;script&gt;甲" in html
        assert "<script>甲" not in html


def test_report_is_self_contained(report_path):
    html = report_path.read_text(encoding="utf-8")
    assert html.count("src=") == html.count('src="data:image/png') == 1
