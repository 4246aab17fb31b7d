"""Tables as other programs save them."""

import csv
import io
import re
from pathlib import Path

import numpy as np

THIRDS = "[0.5, 1.0]", "{from: 0.5, to: 1, points: 4}"
NUMBER = r"-?\d[\d.e+-]*"


def joined(rows, delimiter=",", **options):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, **options).writerows(rows)
    return file.getvalue()


def with_numbers(rows, change):
    return [[change(text) if re.fullmatch(NUMBER, text) else text for text in row] for row in rows]


def from_r(rows, delimiter, heading):
    def spelled(text):
        is_bare = re.fullmatch(f"{NUMBER}|inf|", text)
        return {"": "NA", "inf": "Inf"}.get(text, text) if is_bare else f'"{text}"'

    lines = [delimiter.join([f'"{n}"', *map(spelled, row)]) for n, row in enumerate(rows)]
    return "\n".join(lines).replace(f'"0"{delimiter}', heading, 1)


SAVED_BY = {
    "nine digits": lambda rows: joined(with_numbers(rows, lambda text: f"{float(text):.9g}")),
    "German": lambda rows: joined(with_numbers(rows, lambda text: text.replace(".", ",")), ";"),
    "quoted commas": lambda rows: joined(with_numbers(rows, lambda text: text.replace(".", ","))),
    "titles": lambda rows: "\ufeffsep=;\nRun 3, eta = 0.5\n\n" + joined([*rows, [""] * 3], ";"),
    "Unicode text": lambda rows: joined(rows, "\t").encode("utf-16"),
    "write.csv": lambda rows: from_r(rows, ",", '"",'),
    "write.table": lambda rows: from_r(rows, " ", ""),
    "pandas": lambda rows: joined([n - 1 if n else "", *row] for n, row in enumerate(rows)),
    "spare cells": lambda rows: joined([*row[::-1], "", ""] for row in rows),
    "old Mac": lambda rows: joined(rows, lineterminator="\r"),
}


def save_as(path, program, rows):
    content = SAVED_BY[program](rows)
    Path(path).write_bytes(content if isinstance(content, bytes) else content.encode())


def assert_same(found, due):
    assert found.keys() == due.keys()
    for name, column in due.items():
        if name in ("value", "stderr"):
            np.testing.assert_allclose(found[name], column, rtol=1e-8)
        else:
            np.testing.assert_array_equal(found[name], column, strict=True)
