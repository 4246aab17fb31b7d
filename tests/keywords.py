"""Reads keywords as the API does, for tests of what lies below it."""

from ensemble_repro.spec.points.query import read_keywords, read_model


def read_points(model, given):
    query = read_keywords(read_model(model), given)
    return query.model, query.points
