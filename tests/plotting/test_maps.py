"""What a map shows."""

import io
import shutil
import subprocess

import numpy as np
import pytest
from drawing import BASE, FEW_RUNS, MAP, drawn, entries, with_data
from PIL import Image

import ensemble_repro as er
from ensemble_repro.plotting.picture_files import render


def test_a_map_marks_its_contour_and_is_blank_where_teachers_cannot_exist():
    mesh, contour = drawn(MAP | {"contour": 0.4}).collections
    assert mesh.get_array().mask[0, -1] and not mesh.get_array().mask[-1].any()
    R_B, q = contour.get_paths()[0].vertices.T
    on_contour = er.theory("ensemble-teachers", R_B=R_B, q=q, **MAP["parameters"])["eps_g"]
    assert on_contour == pytest.approx(0.4, abs=1e-6)


def test_a_maps_dots_and_data_stand_at_their_points_in_their_colours():
    spec = BASE | {"x": {"t": [1, 2, 3]}, "y": {"eta": [0.2, 0.6]}} | FEW_RUNS
    result = with_data(er.run(spec), t=[1.5], eta=[0.3], value=[0.4])
    axes = drawn(result)
    mesh, dots, data = axes.collections
    rows = result.rows(source="simulation")
    assert dots.get_offsets().tolist() == np.column_stack([rows["t"], rows["eta"]]).tolist()
    assert dots.get_array().tolist() == rows["value"].tolist() and dots.norm is mesh.norm
    assert (data.get_offsets().tolist(), data.get_array().tolist()) == ([[1.5, 0.3]], [0.4])
    assert list(entries(axes)) == ["simulation", "data"]


def test_on_a_log_axis_a_maps_cells_meet_at_geometric_means():
    spec = {"model": "time-domain", "x": {"t": [1, 3]}, "y": {"sigma_B2": [0, 0.01, 0.1, 1]}}
    [mesh] = drawn(
        spec | {"parameters": {"eta": 1}, "axes": {"sigma_B2": {"log": True}}}
    ).collections
    corners = mesh.get_coordinates()
    assert corners[0, :, 0].tolist() == [0, 2, 4]
    assert corners[:, 0, 1].tolist() == pytest.approx(10 ** np.arange(-2.5, 1))


@pytest.mark.parametrize(
    "more",
    [
        {"contour": "eps_B"},
        {"contour": 0.9, "axes": {"R_B": {"min": 0.5}}},
        {"contour": "rounded", "define": {"rounded": "exp(log(eps_g + 1)) - 1"}},
    ],
)
def test_a_contour_that_is_not_drawn_is_not_named(more):
    assert list(entries(drawn(MAP | {"contour": 0.9}))) == [r"$\epsilon_{Jg}$ = 0.9"]
    with pytest.warns(UserWarning, match="no contour is drawn"):
        axes = drawn(MAP | more)
    assert len(axes.collections) == 1 and axes.get_legend() is None


def test_a_page_wide_map_is_a_small_eps_file():
    result = er.run(MAP | {"figure": {"width": "page"}})
    assert len(render(result, ["eps"])["eps"]) < 1e6


@pytest.mark.skipif(not shutil.which("gs"), reason="needs Ghostscript")
def test_an_eps_file_shows_the_same_map_as_a_png_file():
    pictures = render(er.run(MAP | {"figure": {"width": 4, "height": 3}}), ["eps", "png"])
    command = ["gs", "-q", "-dEPSCrop", "-r200", "-sDEVICE=png16m", "-o", "-", "-"]
    printed = subprocess.run(command, input=pictures["eps"], capture_output=True, check=True).stdout
    one, other = (
        np.array(Image.open(io.BytesIO(each)).convert("RGB").reduce(20), dtype=int)
        for each in (printed, pictures["png"])
    )
    assert abs(one - other).mean() < 3
