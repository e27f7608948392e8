"""Objects beside the arrays of a MATLAB file are passed over, or named if they may matter."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat, savemat

import bellmap as bm
from tests.support.models import FOREST_P, FOREST_R, FOREST_VALUES

INT8, UINT8, INT32, UINT32, DOUBLE, MATRIX, COMPRESSED = 1, 2, 5, 6, 9, 14, 15
CELL_CLASS, DOUBLE_CLASS, UINT8_CLASS, UINT32_CLASS, FUNCTION_CLASS = 1, 6, 9, 13, 16
INSTANCE_CLASS = 17


class Writer:
    def __init__(self, byte_order="<", compressed=True):
        self.byte_order = byte_order
        self.compressed = compressed

    def words(self, *numbers):
        return struct.pack(f"{self.byte_order}{len(numbers)}I", *numbers)

    def element(self, data_type, data):
        if 0 < len(data) <= 4:
            return self.words(len(data) << 16 | data_type) + data.ljust(4, b"\0")
        return self.words(data_type, len(data)) + data + bytes(-len(data) % 8)

    def matrix(self, name, array_class, shape, contents):
        flags = self.element(UINT32, self.words(array_class, 0))
        dimensions = self.element(INT32, self.words(*shape))
        label = self.element(INT8, name.encode())
        return self.element(MATRIX, flags + dimensions + label + contents)

    def array(self, name, values):
        data = values.astype(f"{self.byte_order}f8").tobytes(order="F")
        return self.matrix(name, DOUBLE_CLASS, values.shape, self.element(DOUBLE, data))

    def instance(self, name, class_name):
        flags = self.element(UINT32, self.words(INSTANCE_CLASS, 0))
        names = b"".join(self.element(INT8, text.encode()) for text in (name, "MCOS", class_name))
        reference = self.element(UINT32, self.words(0xDD000000, 2, 1, 1, 1, 1))
        contents = self.matrix("", UINT32_CLASS, (6, 1), reference)
        return self.element(MATRIX, flags + names + contents)

    def function(self, name):
        return self.matrix(name, FUNCTION_CLASS, (1, 1), self.instance("", "workspace"))

    def save(self, *others):
        contents = self.matrix("", UINT8_CLASS, (1, 16), self.element(UINT8, bytes(16)))
        variables = [*others, self.array("P", FOREST_P), self.array("R", FOREST_R), contents]
        if self.compressed:
            packed = map(zlib.compress, variables)
            variables = [self.words(COMPRESSED, len(data)) + data for data in packed]
        version = struct.pack(f"{self.byte_order}HH", 0x0100, 0x4D49)
        header = b"MATLAB 5.0 MAT-file".ljust(124) + version
        Path("m.mat").write_bytes(header + b"".join(variables))


def values(**options):
    return bm.solve(bm.load("m.mat", layout="ASS", gamma=0.9, **options)).V


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("compressed", [True, False])
def test_text_dates_and_functions_are_passed_over(folder, byte_order, compressed):
    file = Writer(byte_order, compressed)
    file.save(file.instance("title", "string"), file.instance("t0", "datetime"), file.function("f"))
    assert loadmat("m.mat", variable_names=["R"])["R"].tolist() == FOREST_R.tolist()
    assert values() == FOREST_VALUES
    assert values(ignore="title") == FOREST_VALUES


@pytest.mark.parametrize("class_name", ["table", "containers.Map", "rl.env.GenericMDP"])
def test_an_object_that_can_hold_numbers_is_named(folder, class_name):
    file = Writer()
    file.save(file.instance("setup", class_name))
    with pytest.raises(bm.BellmapError, match=f"setup is a MATLAB {class_name}.*--ignore setup"):
        values()
    assert values(ignore="setup") == FOREST_VALUES


def test_labels_in_a_string_array_are_not_dropped(folder):
    file = Writer()
    file.save(file.instance("actions", "string"))
    with pytest.raises(bm.BellmapError, match=r"cellstr\(actions\).*--ignore actions"):
        values()
    assert values(ignore="actions") == FOREST_VALUES


def test_an_object_inside_a_cell_is_named(folder):
    file = Writer()
    file.save(file.matrix("notes", CELL_CLASS, (1, 1), file.instance("", "table")))
    with pytest.raises(bm.BellmapError, match="--ignore notes"):
        values()
    assert values(ignore="notes") == FOREST_VALUES


@pytest.mark.parametrize(
    "extra", [{"gamma": 0.5}, {}, np.array([np.ones(2), np.ones(3)], object)], ids=str
)
def test_a_struct_or_uneven_cells_are_named(folder, extra):
    savemat("m.mat", {"setup": extra, "P": FOREST_P, "R": FOREST_R})
    with pytest.raises(bm.BellmapError, match="--ignore setup"):
        values()
    assert values(ignore="setup") == FOREST_VALUES


def test_a_file_that_is_cut_short_is_damaged(folder):
    Writer().save()
    whole = Path("m.mat").read_bytes()
    for length in (0, 60, 131, 150):
        Path("m.mat").write_bytes(whole[:length])
        with pytest.raises(bm.BellmapError, match="damaged"):
            values()
