"""Labels in LaTeX."""

import shutil
import subprocess
from pathlib import Path

import matplotlib
import pytest

import ensemble_repro as er
from ensemble_repro.kinds.formula import FUNCTIONS, read_formula
from ensemble_repro.plotting.latex import (
    NAMED_AS_IN_HTML,
    OTHER_TEXT,
    SIGNS,
    as_latex,
    for_typesetter,
)
from ensemble_repro.plotting.mathematics import formula_label, upright
from ensemble_repro.spec.labels import mathtext

TRANSLATED = {
    "$K$ = ∞": r"$K$ = $\infty$",
    "−1 or …": r"$-$1 or $\ldots$",
    r"my_run #1, 5% of \$2 & <b>": r"my\_run \#1, 5\% of \$2 \& $<$b$>$",
    "$ηt²/Δ$": r"$\eta t{}^{2} /\Delta $",
    "λ^3": r"$\lambda$\textasciicircum{}3",
    "$1/√t$": r"$1/\surd t$",
    "t⁻¹": "t${}^{-1}$",
    "$η₀$": r"$\eta {}_{0} $",
    "größe": "größe",
}


@pytest.mark.parametrize(("label", "latex"), TRANSLATED.items())
def test_labels_are_translated(label, latex):
    assert as_latex(label) == latex and for_typesetter(label) == label
    with matplotlib.rc_context({"text.usetex": True}):
        assert for_typesetter(label) == latex


@pytest.mark.parametrize("label", ["学習", "rate ☺", "$é$", "t^ᵅ"])
def test_what_latex_cannot_print_is_refused(label):
    with pytest.raises(er.InputError, match="LaTeX cannot print"):
        as_latex(label)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_all_that_is_translated_compiles():
    signs = [*SIGNS, *NAMED_AS_IN_HTML, *"αβγδεϵζηθικλμµνξοπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", "x²³", "η₀⁻¹"]
    labels = [*TRANSLATED, OTHER_TEXT, *signs, *(f"${sign}x$" for sign in signs)]
    labels += map(mathtext, ["√t", "t⁻¹", "η₀", "t_end/sqrt(K)"])
    for name in FUNCTIONS.keys() - {"min", "max"}:
        formula = read_formula(f"{name}(a_b <= pi)^2 - 1e-9*max(a_b, inf)", ["a_b"])
        labels.append(formula_label(formula, {"a_b": upright("a_b")}))
    rows = "".join(f"{as_latex(label)}\\\\\n" for label in labels)
    table = rf"\begin{{tabular}}{{r}}{rows}\end{{tabular}}"
    page = rf"\documentclass{{article}}\begin{{document}}{table}\end{{document}}"
    Path("table.tex").write_text(page, encoding="utf-8")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "table"], capture_output=True)
    assert done.returncode == 0, done.stdout
