"""The report's HTML page."""

import html
import re
from pathlib import Path

import numpy as np
import pytest
import yaml

from ensemble_repro.reports.page import CAPTIONS


def test_the_report_is_whole_and_self_contained(repro):
    repro("report", "--runs", 16)
    page = Path("figures/report_runs=16.html").read_text(encoding="utf-8")
    assert page.count("data:image/png") == page.count("<svg") == 11
    captions = yaml.safe_load(CAPTIONS.read_bytes()).values()
    assert all(caption in html.unescape(page) for caption in captions)
    assert page.count('class="finding"') == 23
    assert "403 points agree" in page and page.count(">wrong as printed<") == 7
    assert len(re.findall(r'"would catch">[\d.]+%', page)) == 11
    # A dot is as far above the line at 0 as its residual is, by the measure of the line at 2.
    chart = page[page.index("<svg") : page.index("</svg>")]
    height_of_2 = float(re.search(r'y="([^"]+)"[^>]*>2</text>', chart)[1])
    y, residuals = np.array(re.findall(r'cy="([^"]+)".*: (\S+)</title>', chart), dtype=float).T
    assert height_of_2 < 0 and y == pytest.approx(residuals * height_of_2 / 2, abs=0.3)
    assert not re.findall(r'(?:src|href)="(?!data:|#)|<script|url\(', page)


def test_a_title_stays_text_in_the_report(repro, write_spec):
    repro("report", write_spec("A small one", "<script>alert(1)</script> & co"), "--runs", 2)
    page = Path("figures/report_my_runs=2.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;alert(1)&lt;/script&gt; &amp; co" in page and "<script" not in page
    assert "Not passed" in page
