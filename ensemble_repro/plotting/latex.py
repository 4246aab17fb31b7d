"""Labels in LaTeX, which is stricter than mathtext: for tables, and for `text.usetex`."""

import re
import unicodedata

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
    "²": "{}^2",
    "³": "{}^3",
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
    r"\$": r"\$",
}
CAPITALS = ("Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Phi", "Psi", "Omega")


def for_typesetter(label: str) -> str:
    """Return the label as LaTeX if `text.usetex` is set, and otherwise as it is."""
    import matplotlib  # here, since tables use this file too, and need not wait for it

    return as_latex(label) if matplotlib.rcParams["text.usetex"] else label


def as_latex(label: str) -> str:
    """Translate a label whose mathematics is between dollar signs. The rest stays text."""
    piece = r"\\\$|\$[^$]+\$|."  # an escaped dollar sign, a formula, or one character
    return re.sub(piece, lambda found: _translated(found[0]), label)


def _translated(piece: str) -> str:
    """Translate a formula between dollar signs, or one character of text."""
    if piece.startswith("$"):
        piece = re.sub(r"(?<!\\)[%#&]", r"\\\g<0>", piece)
        # The space ends a command's name, and mathematics ignores it.
        return "".join(f"{_command(each)} " if _command(each) else each for each in piece)
    if piece in ESCAPES:
        return ESCAPES[piece]
    return f"${_command(piece)}$" if _command(piece) else piece


def _command(character: str) -> str | None:
    """Return the mathematics that stands for a sign or a Greek letter."""
    greek = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(character, ""))
    if not greek:
        return SIGNS.get(character)
    name = greek[2].lower().replace("lamda", "lambda")  # as Unicode spells it
    if greek[1] == "SMALL":
        return rf"\{name}"
    return rf"\{name.title()}" if name.title() in CAPITALS else None
