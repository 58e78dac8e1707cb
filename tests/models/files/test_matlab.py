import contextlib
from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat, matlab, savemat

from motorwatch_core.errors import InputError
from motorwatch_models.files import Hints, read_file
from motorwatch_models.files.matlab import variables

RAMP = np.arange(40.0)


@pytest.mark.parametrize("do_compression", [False, True])
def test_arrays_in_structs_and_cells_are_named_by_their_path(tmp_path, do_compression):
    grid = RAMP.reshape(20, 2).astype("int16")
    cell = np.array([RAMP, grid, np.empty(0)], object)
    content = {"run": {"unit": "m/s²", "parts": cell}, "z": RAMP * 1j, "mask": RAMP > 3}
    savemat(tmp_path / "a.mat", content, do_compression=do_compression)
    found = variables(tmp_path / "a.mat")
    assert list(found) == ["run.unit", "run.parts[0]", "run.parts[1]", "run.parts[2]"]
    assert (found["run.unit"], found["run.parts[1]"].tolist()) == ("m/s²", grid.tolist())


@pytest.mark.filterwarnings("ignore")
def test_files_that_matlab_itself_wrote_give_the_numbers_that_scipy_finds():
    files = sorted(Path(matlab.__file__).parent.glob("tests/data/test*_[4-7].*.mat"))
    if not files:
        pytest.skip("this SciPy comes without its sample files")
    compared = 0
    for path in (path for path in files if "hdf5" not in path.name):
        ours = variables(path)
        for name, theirs in loadmat(path).items():
            if isinstance(theirs, np.ndarray) and theirs.dtype.kind in "iuf" and not name.startswith("__"):
                assert ours[name].tolist() == theirs.tolist(), path
                compared += 1
    assert compared > 20


def test_no_flipped_bit_ends_the_process(tmp_path):
    path = tmp_path / "a.mat"
    savemat(path, {"x": RAMP, "run": {"fs": 2000, "unit": "g"}})
    whole = path.read_bytes()
    for at in (*range(120, 190), *range(500, len(whole))):
        for bit in (0x01, 0x40):
            path.write_bytes(whole[:at] + bytes([whole[at] ^ bit]) + whole[at + 1 :])
            with contextlib.suppress(InputError):
                [waveform] = read_file(path, Hints(2000)).measurements("n")
                assert len(waveform.counts()) == len(RAMP)
