"""CSV tables and `.npy` files are read as people save them, or refused with the cause."""

import numpy as np
import pytest

from mgc_ros.errors import InputError
from mgc_ros.sources.files.csv_table import read_matrix

EXPECTED = [[1.5, -2], [0.25, 4000], [3, 5]]


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2\n0.25,4e3\n3,5",
        "x,y\r\n1.5,-2\r\n0.25,4000\r\n3,5\r\n",
        "\ufeff1.5, -2\r0.25, 4000\r3, 5\r",
        "x;y\n1,5;-2\n0,25;4000\n3;5\n",
        "Points, as measured; run 3\n\nx;y\n1.5;-2\n\n0.25;4000\n;\n3;5\n\n",
        "Points,,\nx,y,\n1.5,-2,\n0.25,4000,\n3,5,\n,,\n",
        '"x","y"\n"1,5","-2"\n"0,25","4000"\n"3","5"\n',
        "1.5\t−2\n0.25\t4000\n3\t5\n",
        "# x y\n  1.5   -2\n 0.25 4000 \n 3 5\n",
        ",x,y\n0,1.5,-2\n1,0.25,4000\n2,3,5\n",
        ",0,1\n0,1.5,-2\n1,0.25,4000\n2,3,5\n",
        "0,1\n1.5,-2.0\n0.25,4000.0\n3.0,5.0\n",
        "sep=;\nsample;x;y\n1;1.5;-2\n2;0.25;4000\n3;3;5\n",
        "id,x,y,empty\n4,1.5,-2,\n7,0.25,4000,\n9,3,5,\n",
        "x,y,species\n1.5,-2,setosa\n0.25,4000,setosa\n3,5,virginica\n",
        ",x,y\n,1.5,-2\n,0.25,4000\n,3,5\n",
    ],
)
def test_a_csv_table_as_people_save_it(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    assert read_matrix(tmp_path / "t.csv").tolist() == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2\n3,nan\n5,6\n", "line 2, column 2: 'nan'"),
        ("1,abc\n3,4\n5,6\n", "line 1, column 2: 'abc'"),
        ("abc,2\n3,4\n5,6\n", "line 1, column 1: 'abc'"),
        ("NA,NA\n3,4\n5,6\n", "line 1, column 1: 'NA'"),
        ("1,2\n#N/A,4\n5,6\n", "line 2, column 1"),
        ("1,2,3\n4,,6\n", "line 2, column 2: the cell is empty"),
        (",2,3\n4,5,6\n", "line 1, column 1: the cell is empty"),
        ("1,2\n3,4,5\n6,7\n", "line 2 has 3 values"),
        ("1\n3,4\n6,7\n", "line 1 has 1 value"),
        ("1,234;2\n3;4\n", "line 1: 1,234 could be"),
        ("0,5;1.200\n3;4\n", "line 1: 1.200 has a point"),
        ("0,1\n3,4\n", "could be a sample"),
        ("x,y\n1,2 kg\n3,4 kg\n", "line 2, column 2: '2 kg'"),
        ("x,y\n", "no rows"),
        ("", "no rows"),
        ("1\0,\0002\0", "UTF-8"),
    ],
)
def test_a_bad_csv_table_is_refused_by_name(tmp_path, text, cause):
    (tmp_path / "t.csv").write_bytes(text.encode())
    with pytest.raises(InputError, match=cause):
        read_matrix(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("array", "cause"),
    [([[1, 2], [3, np.inf]], "sample 1"), (["a"], "not real numbers"), ([None], "Python objects"), ([], "no samples")],
)
def test_a_bad_array_is_refused_by_name(tmp_path, array, cause):
    np.save(tmp_path / "t.npy", array)
    with pytest.raises(InputError, match=cause):
        read_matrix(tmp_path / "t.npy")


def test_each_sample_of_an_array_is_flattened(tmp_path):
    np.save(tmp_path / "t.npy", np.zeros((5, 4, 3), np.uint8))
    assert read_matrix(tmp_path / "t.npy").shape == (5, 12)


def test_one_column_with_empty_cells_beside_it(tmp_path):
    (path := tmp_path / "table.csv").write_text("x,\n0.5,\n2.25,\n")
    assert read_matrix(path).tolist() == [[0.5], [2.25]]


POINTS = np.random.default_rng(0).normal(size=(30, 2)).round(3)
GAPPED = np.arange(30) ** 2 + 1000


def table_with(path, header, ids, place=0):
    rows = [[*point[:place], name, *point[place:]] for name, point in zip(ids, POINTS.tolist(), strict=True)]
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in [header.split(","), *rows]))
    return path


@pytest.mark.parametrize(
    "name", ["id", "sample_id", "SampleID", "Image Id", "idx", "Row No.", "#", "# id", "", "Unnamed: 0"]
)
@pytest.mark.parametrize("ids", [GAPPED, GAPPED[::-1] * 1.0, [f"img_{number}.png" for number in GAPPED]])
def test_ids_are_left_out_in_any_column(tmp_path, name, ids):
    for place, header in (0, f"{name},x,y"), (1, f"x,{name},y"):
        assert np.array_equal(read_matrix(table_with(tmp_path / "t.csv", header, ids, place)), POINTS)


@pytest.mark.parametrize(
    ("name", "values"), [("refractive_index", GAPPED / 7), ("row", GAPPED % 5), ("x", GAPPED), ("mass", GAPPED * 1.0)]
)
def test_measurements_that_resemble_ids_are_kept(tmp_path, name, values):
    assert np.array_equal(read_matrix(table_with(tmp_path / "t.csv", f"{name},a,b", values)), np.c_[values, POINTS])


@pytest.mark.parametrize("header", ["", "plot,x,y"])
def test_a_counting_column_that_may_be_either_is_refused(tmp_path, header):
    with pytest.raises(InputError, match="head it id"):
        read_matrix(table_with(tmp_path / "t.csv", header, GAPPED))


@pytest.mark.parametrize("shape", [b"(31, 2)", b"(9999999999999, 2)", b"(30, 2", b"(-1, 2)"])
def test_an_array_that_declares_what_it_does_not_hold_is_refused(tmp_path, shape):
    np.save(path := tmp_path / "t.npy", POINTS)
    path.write_bytes(path.read_bytes().replace(b"(30, 2), }".ljust(30), (shape + b", }").ljust(30)))
    with pytest.raises(InputError, match="cut off, damaged"):
        read_matrix(path)
