"""The report's HTML page."""

import re
from pathlib import Path


def test_the_report_is_whole_and_self_contained(repro):
    repro("report", "--runs", 16)
    page = Path("figures/report_runs=16.html").read_text(encoding="utf-8")
    assert page.count("data:image/png") == page.count("<svg") == 11
    assert page.count('class="finding"') == 23
    assert len(re.findall(r'"would catch">[\d.]+%', page)) == 11
    assert not re.findall(r'(?:src|href)="(?!data:|#)|<script|url\(', page)


def test_a_title_stays_text_in_the_report(repro, write_spec):
    repro("report", write_spec("A small one", "<script>alert(1)</script> & co"), "--runs", 2)
    page = Path("figures/report_my_runs=2.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;alert(1)&lt;/script&gt; &amp; co" in page and "<script" not in page
    assert "Not passed" in page
