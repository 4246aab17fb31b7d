"""Labels in LaTeX, which is stricter than mathtext: for tables, and for `text.usetex`."""

import re
import unicodedata

from ensemble_repro.errors import InputError

SIGNS = {
    "∞": r"\infty",
    "−": "-",
    "…": r"\ldots",
    "·": r"\cdot",
    "×": r"\times",
    "±": r"\pm",
    "≤": r"\leq",
    "≥": r"\geq",
    "≈": r"\approx",
    "≠": r"\neq",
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
CAPITALS = ("Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Phi", "Psi", "Omega")
# What LaTeX prints in text without any package, beside ASCII.
OTHER_TEXT = "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿČčĞğŁłŐőŘřŞşŠšŽž–—‘’“”"
FORMULA = r"(?<!\\)(\$[^$]+\$)"
SIGN = r"[⁰¹²³⁴-ⁿ]+|[₀-ₜ]+|."  # a power, a subscript, or any one character


def for_typesetter(label: str) -> str:
    """Return the label as LaTeX if `text.usetex` is set, and otherwise as it is."""
    import matplotlib  # here, since tables use this file too, and need not wait for it

    return _translated(label) if matplotlib.rcParams["text.usetex"] else label


def as_latex(label: str) -> str:
    """Translate a label whose mathematics is between dollar signs, or refuse what LaTeX lacks."""
    latex = _translated(label)
    for part in re.split(FORMULA, latex):
        for character in part:
            if not character.isascii() and (part[0] == "$" or character not in OTHER_TEXT):
                raise InputError(
                    f"LaTeX cannot print the {character} in {label!r}; "
                    "write it as a TeX command between dollar signs, or leave it out"
                )
    return latex


def _translated(label: str) -> str:
    return re.sub(rf"\\\$|{FORMULA}|{SIGN}", _piece_in_latex, label)


def _piece_in_latex(found: re.Match[str]) -> str:
    """Translate a whole formula, or one sign of text."""
    piece, formula = found[0], found[1]  # the second is None unless the piece is between $ signs
    if formula:
        escaped = re.sub(r"(?<!\\)[%#&]", r"\\\g<0>", formula)
        # The space ends a command's name, and mathematics ignores it.
        signs = re.findall(SIGN, escaped)
        return "".join(f"{_command(each)} " if _command(each) else each for each in signs)
    return f"${_command(piece)}$" if _command(piece) else ESCAPES.get(piece, piece)


def _command(sign: str) -> str | None:
    """Return the TeX for a sign, a power, a subscript or a Greek letter, or None for others."""
    plain = unicodedata.normalize("NFKC", sign).replace("−", "-")  # ⁻¹ is -1, and ϵ is ε
    form = unicodedata.decomposition(sign[0])
    if form.startswith("<super>"):
        return f"{{}}^{{{plain}}}"
    if form.startswith("<sub>"):
        return f"{{}}_{{{plain}}}"
    greek = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(plain[0], ""))
    if not greek:
        return SIGNS.get(sign)
    name = greek[2].lower().replace("lamda", "lambda")  # as Unicode spells it
    if greek[1] == "SMALL":
        return "o" if name == "omicron" else rf"\{name}"
    return rf"\{name.title()}" if name.title() in CAPITALS else None
