"""Labels in LaTeX, which is stricter than mathtext: for tables, and for `text.usetex`."""

import re
import unicodedata
from html.entities import codepoint2name

from ensemble_repro.errors import InputError
from ensemble_repro.spec.labels import FORMULA

SIGNS = {
    "∞": r"\infty",
    "−": "-",
    "ο": "o",  # omicron
    "…": r"\ldots",
    "·": r"\cdot",
    "±": r"\pm",
    "≈": r"\approx",
    "∝": r"\propto",
    "√": r"\surd",
    "⟨": r"\langle",
    "⟩": r"\rangle",
    "°": r"{}^\circ",
    "↑": r"\uparrow",
    "↓": r"\downarrow",
    "←": r"\leftarrow",
    "→": r"\rightarrow",
}
# In text, LaTeX takes these for commands, or prints something else for them.
ESCAPES = {
    **{character: rf"\{character}" for character in "#%&_{}"},
    **{character: f"${character}$" for character in "<>|"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
}
NAMED_AS_IN_HTML = set("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ×≤≥≠")  # as \eta is &eta; there
# What LaTeX prints in text without any package, beside ASCII.
OTHER_TEXT = "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿČčĞğŁłŐőŘřŞşŠšŽž–—‘’“”"
CHARACTER_OR_SCRIPT = r"[⁰¹²³⁴-ⁿ]+|[₀-ₜ]+|."  # a whole power such as ⁻¹ or subscript counts as one


def for_typesetter(label: str) -> str:
    """Return the label as LaTeX if `text.usetex` is set, and otherwise as it is."""
    import matplotlib  # here, since tables use this file too, and need not wait for it

    return _translated(label) if matplotlib.rcParams["text.usetex"] else label


def as_latex(label: str) -> str:
    """Translate a label whose mathematics is between dollar signs, or refuse what LaTeX lacks."""
    latex = _translated(label)
    formulas = "".join(re.findall(FORMULA, latex))
    for character in latex:
        if not character.isascii() and (character in formulas or character not in OTHER_TEXT):
            raise InputError(
                f"LaTeX cannot print the {character} in {label!r}; "
                "write it as a TeX command between dollar signs, or leave it out"
            )
    return latex


def _translated(label: str) -> str:
    """Translate a label: "η₀ at 5%" becomes "$\\eta$${}_{0}$ at 5\\%"."""
    latex = ""  # each piece is a \$, a whole $formula$, a power or subscript, or one character
    for piece in re.findall(rf"\\\$|{FORMULA}|{CHARACTER_OR_SCRIPT}", label, re.DOTALL):
        if re.fullmatch(FORMULA, piece):
            latex += _translated_formula(piece)
        elif command := _command(piece):
            latex += f"${command}$"
        else:
            latex += ESCAPES.get(piece, piece)
    return latex


def _translated_formula(formula: str) -> str:
    """Escape %, # and & in a $formula$, and turn characters such as η into TeX commands."""
    escaped = re.sub(r"(?<!\\)([%#&])", r"\\\1", formula)  # % becomes \%
    signs = re.findall(CHARACTER_OR_SCRIPT, escaped)
    return "".join(f"{_command(sign)} " if _command(sign) else sign for sign in signs)


def _command(sign: str) -> str | None:
    """Return the TeX for a sign, a power, a subscript or a Greek letter, or None for others."""
    plain = unicodedata.normalize("NFKC", sign).replace("−", "-")  # ⁻¹ is -1, and ϵ is ε
    form = unicodedata.decomposition(sign[0])  # "<super> 0032" for ²
    if form.startswith("<super>"):
        return f"{{}}^{{{plain}}}"
    if form.startswith("<sub>"):
        return f"{{}}_{{{plain}}}"
    return "\\" + codepoint2name[ord(plain)] if plain in NAMED_AS_IN_HTML else SIGNS.get(sign)
