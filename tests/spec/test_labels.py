import random

import pytest
from matplotlib.mathtext import MathTextParser

import ensemble_repro as er
from ensemble_repro.plotting.picture_files import render
from ensemble_repro.spec.appearance import LABEL
from ensemble_repro.spec.labels import mathtext


@pytest.mark.parametrize(
    "label",
    ["t_2 - t_1", "K", "ηt/N", "(t_1 + 2)/K", "R_{BJ}", r"\alpha", "K = 1", r"\frac{ab}{cd}"],
)
def test_a_label_without_words_is_mathematics(label):
    assert mathtext(LABEL.read(label)) == f"${label}$"


@pytest.mark.parametrize(
    "label",
    [
        *("teacher overlap", "no", "GD", "LR 0.1", "größe", "όχι"),
        *("50% of $5", "$5 or $10", "#1", "my_run", "run_1", "a_b_c", "x_"),
    ],
)
def test_ordinary_text_stays_text(label):
    assert mathtext(LABEL.read(label)) == label.replace("$", r"\$")


@pytest.mark.parametrize(
    ("label", "drawn"),
    [
        (r"rate $\eta$, 5%", r"rate $\eta$, 5%"),
        (r"overlap R_{BJ} at t_1", "overlap $R_{BJ}$ at $t_1$"),
        ("t_end / ln N", r"$t_\mathrm{end} / \ln N$"),
        ("GD, eta_0 = R_BJ", r"GD, $\eta_0$ = $R_{BJ}$"),
        ("eta/sqrt(K)", r"$\eta/\sqrt{K}$"),
    ],
)
def test_words_and_mathematics_mix(label, drawn):
    assert mathtext(LABEL.read(label)) == drawn


def test_whatever_is_accepted_can_be_drawn():
    draw, parser, accepted = random.Random(0), MathTextParser("path"), 0
    pieces = [*"tRη2__^{}$$ %\\(-", "word", r"\eta", "ln", "end", r"\mathrm{a}"]
    for _ in range(300):
        try:
            label = mathtext(LABEL.read("".join(draw.choices(pieces, k=draw.randint(1, 5)))))
        except er.InputError:
            continue
        accepted += 1
        if "$" in label.replace(r"\$", ""):
            parser.parse(label)
    assert accepted > 150


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        (r'title: "Small \eta"', "control character .* single quotes"),
        (r'title: "\tau is small"', "control character"),
        (r'title: "Small \nu"', "control character"),
        (r'axes: {q: {symbol: "\beta"}}', "control character"),
        (r"axes: {q: {symbol: '\etta'}}", r"Unknown symbol: \\etta"),
        ("axes: {q: {symbol: 'R_{BJ'}}", "braces"),
        ("axes: {q: {symbol: '\U0010fffd'}}", "any installed font"),
    ],
)
def test_what_cannot_be_drawn_is_refused(write_spec, typed, cause):
    with pytest.raises(er.InputError, match=cause):
        er.run(write_spec("title: A small one", typed))


def test_a_spare_dollar_sign_beside_mathematics_is_text():
    assert mathtext(r"$K$ at $5 or \$6") == r"$K$ at \$5 or \$6"


def test_a_label_reaches_the_picture(write_spec):
    spec = write_spec("panels:", "axes: {eta: {symbol: _my 5% $rate}}\npanels:")
    assert b"_my 5% $rate = 0.5" in render(er.run(spec, theory_only=True), ["svg"])["svg"]
