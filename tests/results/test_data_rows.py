"""A user's rows reach the result and its legend."""

from pathlib import Path

import pytest
from matplotlib.figure import Figure

import ensemble_repro as er

SPEC = {
    "model": "time-domain",
    "parameters": {"eta": 1},
    "x": {"t": [0.5, 1, 2]},
    "panels": ["eps_g", "l"],
}


@pytest.mark.parametrize("second", ["t,eps_g", "# t eps_g", "\n# a second block\nT;EPS_G"])
def test_no_row_above_a_repeated_header_is_lost(second):
    Path("mine.csv").write_text(f"t,eps_g\n1,0.9\n2,0.8\n{second}\n5,0.1\n")
    assert er.run(SPEC, data="mine.csv").rows(source="data")["t"].tolist() == [1, 2, 5]
    for other in "# eps_g t", "t,eps_g,stderr":
        Path("mine.csv").write_text(f"t,eps_g\n1,0.9\n{other}\n0.1,5\n")
        with pytest.raises(er.InputError, match=r"mine.csv:3: starts a table with other columns"):
            er.run(SPEC, data="mine.csv")


def test_data_without_a_panel_are_named(caplog):
    Path("mine.csv").write_text('"t" "R"\n"3" 1 0.5\n')
    assert er.run(SPEC, data="mine.csv").rows(source="data")["t"] == [1]
    assert "R has no panel" in caplog.text


def test_the_legend_explains_every_kind_of_data():
    def entries(**keys):
        spec = SPEC | {"curves": {"sigma_B2": [0, 1, 2], "K": [1, 3]}} | keys
        er.draw(er.run(spec, data="mine.csv"), axes := Figure().subplots())
        return [text.get_text() for text in axes.get_legend().get_texts()][-2:]

    Path("mine.csv").write_text("t,K,sigma_B2,eta,eps_g\n1,1,0,0.5,0.9\n1,3,0,0.5,0.8\n")
    assert entries() == [rf"mine.csv ($\eta$ = 0.5), $K$ = {K}" for K in (1, 3)]
    assert entries(figure={"data_label": "Ref. [3]"})[0] == "Ref. [3], $K$ = 1"
