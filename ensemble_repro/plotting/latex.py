"""Our labels for a caller whose matplotlib uses LaTeX, which is stricter than mathtext."""

import re
import unicodedata

import matplotlib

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
    if not matplotlib.rcParams["text.usetex"]:
        return label
    return re.sub(r"\\\$|\$[^$]+\$|.", lambda found: _translated(found[0]), label)


def _translated(piece: str) -> str:
    """Translate a formula between dollar signs, or one character of text."""
    if piece.startswith("$"):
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
