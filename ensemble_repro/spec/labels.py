"""Which parts of a label are mathematics, and whether it can be drawn.

Dollar signs mark mathematics. Without them, a label is mathematics if it has no word in it, and
otherwise only its parts with a backslash, a subscript or a power are.
"""

import re
from functools import lru_cache

from ensemble_repro.errors import InputError

FONT = "STIXGeneral"
# For scripts that the first lacks, where the machine has one of these.
WIDER_FONTS = ("DejaVu Sans", "Noto Sans CJK JP", "Hiragino Sans", "Yu Gothic", "Microsoft YaHei")

GREEK = (
    "alpha|beta|gamma|[dD]elta|epsilon|zeta|eta|theta|kappa|lambda|mu|nu|xi|pi|rho|[sS]igma|tau|phi"
)
FUNCTIONS = "ln|log|exp|sin|cos|tanh|min|max"

# As in Markdown, so that "$5 or $10" is text.
DOLLARS = r"(?<!\\)\$[^\s$](?:[^$]*[^\s$\\])?\$(?!\d)"
FORMULA = r"(?<!\\)\$[^$]+\$"  # in what `mathtext` returns, with its dollar signs
BRACES = r"\{[^{}]*\}"
COMMAND = r"\\[A-Za-z]+"
# A command with its arguments, or a script in braces: also one left open, so that it is refused.
ANY_TEX = rf"{COMMAND}(?:{BRACES})*|[_^]\{{[^}}]*"
SPELLED_OUT = rf"(?<![\w\\{{])(?:{GREEK}|{FUNCTIONS})(?![A-Za-z0-9])"  # eta or ln, for \eta or \ln
SIGNS_OF_TEXT = (
    r"[A-Za-z]{2}",  # a word
    r"[^\W\dA-Za-zΑ-Ωα-ω_²³]",  # a letter of another script
    r"[$%#&\"\u2c00-\U0010ffff]",  # a sign that no formula has
    r"(?:^|\s)_|_(?:\s|$)",  # an underscore that joins nothing
)


def as_text(text: str) -> str:
    """Escape the text, so that matplotlib draws it as typed."""
    return text.replace("$", r"\$")


def mathtext(label: str) -> str:
    """Put dollar signs around a label's mathematics: "rate R_J" becomes "rate $R_J$"."""
    if re.search(DOLLARS, label):  # the user has marked it
        pieces = re.split(f"({DOLLARS})", label)  # text, formula, text, formula, …, text
        pieces[::2] = map(_escaped, pieces[::2])
        return "".join(pieces)
    if label and not _is_text(label):  # all of it is mathematics
        return f"${_typeset(label)}$"
    marked = ""
    for piece in re.findall(rf"(?:{BRACES}|\S)+|\s+", label):  # braces may hold spaces
        has_tex = re.search(rf"{COMMAND}|\S[_^]\S", piece)  # a command, a subscript or a power
        marked += f"${_typeset(piece)}$" if has_tex and not _is_text(piece) else _escaped(piece)
    return marked


def _escaped(text: str) -> str:
    """Escape each dollar sign, unless the user has done so."""
    return as_text(text.replace(r"\$", "$"))


def _is_text(label: str) -> bool:
    """Tell whether a label has a word or another sign of text, outside its TeX commands."""
    if re.search(r"_\w*_", label):  # a name such as a_b_c, which as mathematics is an error
        return True
    # Hide each piece of TeX behind a digit, so that \eta and R_{BJ} do not count as words.
    without_tex = re.sub(ANY_TEX, "0", _typeset(label))
    return any(re.search(sign, without_tex) for sign in SIGNS_OF_TEXT)


def _typeset(formula: str) -> str:
    """Write in TeX what a person means by t_end, R_BJ, eta, ln N and sqrt(K)."""
    formula = re.sub(SPELLED_OUT, r"\\\g<0>", formula)  # eta → \eta
    formula = re.sub(r"(?<!\\)\bsqrt\(([^()]+)\)", r"\\sqrt{\1}", formula)  # sqrt(K) → \sqrt{K}
    formula = re.sub(r"_([A-Za-z0-9]{3,})", r"_\\mathrm{\1}", formula)  # t_end → t_\mathrm{end}
    return re.sub(r"_([A-Za-z0-9]{2})", r"_{\1}", formula)  # R_BJ → R_{BJ}


def installed_fonts() -> list[str]:
    from matplotlib import font_manager

    installed = set(font_manager.get_font_names())
    return [FONT, *(name for name in WIDER_FONTS if name in installed)]


@lru_cache(256)
def check_drawable(label: str) -> None:
    """Refuse a label with faulty mathematics, or with a character that no font has."""
    if re.search(FORMULA, mathtext(label)):
        _check_characters(label, [FONT], where="beside mathematics")
        _check_mathematics(label)
    else:
        _check_characters(label, installed_fonts(), where="in any installed font")


def _check_characters(label: str, font_names: list[str], where: str) -> None:
    from matplotlib.font_manager import FontProperties, findfont, get_font

    fonts = [get_font(findfont(FontProperties(family=[name]))) for name in font_names]
    for character in label:
        if not any(font.get_char_index(ord(character)) for font in fonts):
            raise InputError(f"{character!r} cannot be drawn {where}; leave it out")


def _check_mathematics(label: str) -> None:
    from matplotlib.mathtext import MathTextParser

    try:
        MathTextParser("path").parse(mathtext(label))
    except (ValueError, RecursionError) as error:
        cause = re.search(r"(Unknown symbol: [^\s,]+|Double \w+)", str(error))
        raise InputError(
            f"{label} cannot be drawn ({cause[1] if cause else 'check its braces and signs'}); "
            r"write mathematics as in TeX, such as R_{BJ} or rate $\eta$"
        ) from None
