"""Which parts of a label are mathematics, and whether it can be drawn."""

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
SHORT_WORDS = "an|as|at|by|if|in|is|it|my|no|of|on|or|to|up|vs"

# As in Markdown, so that "$5 or $10" is text.
_DOLLARS = re.compile(r"(?<!\\)\$([^\s$](?:[^$]*[^\s$\\])?)\$(?!\d)")
# A Greek letter or a function that is spelled out, without its backslash.
_NAMED = rf"(?<![\w\\{{])(?:{GREEK}|{FUNCTIONS})(?=_[^\W_]\b|\b)"
_LONG_SUBSCRIPT = r"(?<=[^\W_]_)[A-Za-z0-9]{2,3}(?!\w)"  # as in t_end or R_BJ
# Letters in a row that are mathematics all the same.
_MATHEMATICAL_LETTERS = re.compile(
    r"\\[A-Za-z]+|\\[^$]"  # a command, such as \eta or \,
    r"|(?<=[_^}A-Za-z])\{[^{}]*\}"  # what is in braces, as in R_{BJ}
    r"|(?<=\b\w_)[A-Za-z0-9]{1,3}(?!\w)"  # a short subscript, as in t_end
    rf"|{_NAMED}"
    r"|\b[A-Z]dt\b|\bsqrt(?=\()|\beps(?=_[^\W_]\b)"  # Kdt, sqrt(t) and eps_g
)
_SIGN_OF_TEXT = re.compile(
    r"[A-Za-z]{3}|[ά-ώ]{4}"  # several Latin or Greek letters in a row
    rf"|\b(?i:{SHORT_WORDS})\b(?!_)"
    r"|[^\W\dA-Za-zΑ-ω_²³]"  # a letter of another script
    r"|[$%#&\"\u2c00-\U0010ffff]"  # a sign that no formula has
    r"|\b_|_(?:\s|$)"  # an underscore that joins nothing
)
_TEX = r"\\[A-Za-z]|[_^]\{"  # a command, or the brace of a subscript or a power

# What is sure to be drawn, so that most specs are read without loading matplotlib: letters with a
# subscript and a power, between simple signs; and text in Latin or Greek letters.
_ATOM = rf"(?:[A-Za-z0-9α-ω]|\\(?:{GREEK}|{FUNCTIONS}|infty)(?![A-Za-z])|\\mathrm\{{[A-Za-z]+\}})"
_SIGN = r"[ +,./()=<>*-]"
_SCRIPT = rf"(?:{_ATOM}|\{{(?:{_ATOM}|[+,/*-])+\}})"
_SURE_MATHEMATICS = re.compile(rf"(?:{_ATOM}(?:_{_SCRIPT})?(?:\^{_SCRIPT})?|{_SIGN})+")
_SURE_TEXT = re.compile(r"[ -~¡-¬®-ÿΑ-ΡΣ-Ωα-ω–—‘’“”−∞]*")


def as_text(text: str) -> str:
    """Escape the text, so that matplotlib draws it as typed."""
    return text.replace("$", r"\$")


def mathtext(label: str) -> str:
    """Put a label's mathematics between dollar signs, for matplotlib."""
    return "".join(
        f"${part}$" if index % 2 else as_text(part) for index, part in enumerate(_parts(label))
    )


def _parts(label: str) -> list[str]:
    """Split a label into text and mathematics by turns. Any dollar signs decide which is which."""
    parts = _DOLLARS.split(label)
    if len(parts) > 1:
        return [part.replace(r"\$", "$") for part in parts]
    if label and not _has_words(label):
        return ["", _typeset(label), ""]
    # Beside a price or a percentage, a bare underscore is more likely part of a name.
    markup = _TEX if re.search("[%$]", label) else rf"{_TEX}|\S[_^]\S"
    parts = [""]
    # Cut at spaces, but not at those inside braces.
    for piece in re.findall(r"(?:\{[^{}]*\}|\S)+|\s+", label):
        if re.search(markup, piece) and not _has_words(piece):
            parts += [_typeset(piece), ""]
        else:
            parts[-1] += piece.replace(r"\$", "$")
    return parts


def _has_words(text: str) -> bool:
    if re.search(r"_\w_", text):  # a name such as run_a_2, which as mathematics is an error
        return True
    return bool(_SIGN_OF_TEXT.search(_MATHEMATICAL_LETTERS.sub("0", text)))


def _typeset(formula: str) -> str:
    """Write in TeX what a person means by t_end, R_BJ, eta and ln N."""
    formula = re.sub(_NAMED, r"\\\g<0>", formula)
    formula = re.sub(r"(?<!\\)\bsqrt\(([^()]+)\)", r"\\sqrt{\1}", formula)
    return re.sub(_LONG_SUBSCRIPT, lambda found: _braced(found[0]), formula)


def _braced(subscript: str) -> str:
    """Put a subscript in braces, and set it upright if it is a word, such as "end"."""
    is_word = re.fullmatch("[a-z]{3}", subscript)
    return rf"{{\mathrm{{{subscript}}}}}" if is_word else f"{{{subscript}}}"


def installed_fonts() -> list[str]:
    from matplotlib import font_manager

    installed = set(font_manager.get_font_names())
    return [FONT, *(name for name in WIDER_FONTS if name in installed)]


@lru_cache(256)
def check_drawable(label: str) -> None:
    """Refuse a label with faulty mathematics, or with a character that no font has."""
    parts = _parts(label)
    if _SURE_TEXT.fullmatch(label) and all(map(_SURE_MATHEMATICS.fullmatch, parts[1::2])):
        return
    from matplotlib.font_manager import FontProperties, findfont, get_font
    from matplotlib.mathtext import MathTextParser

    has_mathematics = len(parts) > 1
    names = [FONT] if has_mathematics else installed_fonts()
    fonts = [get_font(findfont(FontProperties(family=[name]))) for name in names]
    for character in label:
        if not any(font.get_char_index(ord(character)) for font in fonts):
            mend = "beside mathematics" if has_mathematics else "in any installed font"
            raise InputError(f"{character!r} cannot be drawn {mend}; leave it out")
    try:
        font = FontProperties(family=[FONT], math_fontfamily="stix")
        if has_mathematics:
            MathTextParser("path").parse(mathtext(label), prop=font)
    except (ValueError, RecursionError) as error:
        cause = re.search(r"(Unknown symbol: [^\s,]+|Double \w+)", str(error))
        raise InputError(
            f"{label} cannot be drawn ({cause[1] if cause else 'check its braces and signs'}); "
            r"write mathematics as in TeX, such as R_{BJ} or rate $\eta$"
        ) from None
