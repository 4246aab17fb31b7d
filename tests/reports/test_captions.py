"""The captions are true, stand in the gallery, and leave a changed figure."""

import re
from pathlib import Path

import pytest
import yaml

import ensemble_repro as er
from ensemble_repro.reports.page import CAPTIONS, caption_of
from ensemble_repro.spec import catalog
from ensemble_repro.spec.changes import change_all
from ensemble_repro.spec.load import find

ROOT = Path(__file__).parents[2]
TEXTS = yaml.safe_load(CAPTIONS.read_bytes())
STEADY, SLOW = {"t": "inf"}, {"t": "inf", "eta": 1e-9}
# Each value that a caption quotes to two decimals, in its order.
QUOTED = {
    "time-domain/fig3": [("R", STEADY | {"eta": 0.2}), ("R", STEADY | {"eta": 1.8})],
    "time-domain/fig4": [("eps_g", {"t": 5, "dt": 0}), ("eps_g", {"t": 5, "dt": 10})],
    "time-domain/fig5": [("eps_g", STEADY | {"dt": 0}), ("eps_g", STEADY | {"dt": 5})],
    "time-domain/fig6": [("eps_g", {"K": "inf", "eta": 1})],
    "ensemble-teachers/fig2": [("eps_B", {"t": 0, "q": 1})],
    "ensemble-teachers/fig3": [("R_J", STEADY | {"q": 1}), ("R_J", STEADY | {"q": 0.49})],
    "ensemble-teachers/fig4": [("eps_g", {"eta": 1, "q": 0.6})],
    "ensemble-teachers/fig5": [("R_J", {"eta": 1, "q": 0.6})],
    "ensemble-teachers/fig6": [("eps_g", SLOW | {"K": K}) for K in (1, 3, 30)],
    "ensemble-teachers/fig7": [("R_J", SLOW | {"K": K}) for K in (3, 30)],
}


def theory(name, observable, **where):
    [spec] = find([name])
    return er.theory(spec.model_name, **spec.parameters | where)[observable]


@pytest.mark.parametrize("name", TEXTS)
def test_a_caption_quotes_the_computed_values(name):
    quoted = re.findall(r"(?<!q = )\b0\.\d\d\b", TEXTS[name])
    assert quoted == [f"{theory(name, each, **where):.2f}" for each, where in QUOTED.get(name, [])]


def test_the_student_beats_its_teachers_when_the_caption_says():
    name = "ensemble-teachers/fig2"
    said = re.findall(r"t = ([\d.]+) on at q = (0\.\d+)", TEXTS[name])
    assert len(said) == 2
    for t, q in said:
        before, after = (theory(name, "eps_g", q=q, t=float(t) + step) for step in (-0.05, 0.05))
        assert before > theory(name, "eps_B", q=q, t=t) > after


def test_the_gallery_has_each_picture_with_its_caption():
    gallery = " ".join((ROOT / "docs/gallery.md").read_text(encoding="utf-8").split())
    assert list(TEXTS) == [spec.name for spec in find(catalog.of_papers())]
    for name, caption in TEXTS.items():
        assert re.search(rf'{name}\.png"[^>]*> {re.escape(caption)}', gallery), name


def test_only_a_figure_with_the_papers_curves_has_its_caption():
    specs = find(["time-domain/fig4"])

    def after(**changes):
        return caption_of(*change_all(specs, changes))

    saved = er.load(ROOT / "figures/time-domain/fig4.csv").spec
    assert after() == after(runs=4, N=100) == caption_of(saved) == TEXTS["time-domain/fig4"]
    assert after(eta=0.5) == after(t=[0, 1]) == after(rule="hebb") == after(N=[50, 100]) == ""
