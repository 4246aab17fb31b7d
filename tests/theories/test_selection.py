"""A theory refuses an ensemble that it would answer only by ignoring a part of it."""

from dataclasses import replace

import pytest

from ensemble_repro.errors import InputError
from ensemble_repro.spec.points.query import read_keywords, read_model
from ensemble_repro.theories.selection import theory_of


@pytest.mark.parametrize("given", [{}, {"N": 100}, {"rule": "hebb"}])
@pytest.mark.parametrize(("field", "value"), [("momentum", 0.5), ("batch_size", 4), ("units", 2)])
def test_a_field_that_a_theory_does_not_read_must_keep_its_default(given, field, value):
    query = read_keywords(read_model("time-domain"), {"eta": 1, "t": 1} | given)
    [(_, ensemble)] = query.model.ensembles(query.points)
    assert theory_of(ensemble)
    with pytest.raises(InputError, match=f"{field}: is not supported"):
        theory_of(replace(ensemble, **{field: value}))
