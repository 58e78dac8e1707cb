"""Input past each limit, read by a process that has little memory and little processor time."""

import io
import json
import os
import re
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest
import soundfile

from motorwatch_core import limits

HEADROOM_BYTES = 400 << 20  # Above what the imports take.
READER = f"""
import json, resource, sys
from pathlib import Path
import soundfile
from motorwatch_cloud.plant.motor_import import read_motors
from motorwatch_core.protocol import wire
from motorwatch_core.errors import InputError
from motorwatch_models.files import Hints, read_file, read_manifest

def readings(path):
    for error in wire.decode_readings("n", path.read_bytes(), 0)[1]:
        raise error

READ = dict(
    manifest=read_manifest,
    motors=lambda path: read_motors(path.read_bytes()),
    readings=readings,
    waveform=lambda path: wire.decode_waveforms("n", path.read_bytes(), 0),
    status=lambda path: wire.decode_status(path.read_bytes()),
)
size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + {HEADROOM_BYTES},) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for name in sys.argv[1:]:
    path, started = Path(name), resource.getrusage(0)
    try:
        found = READ.get(path.suffix[1:], lambda path: read_file(path).measurements("n"))(path)
        answer = f"read {{len(found[0].samples) // 2}} samples"
    except InputError as error:
        answer = str(error)
    print(json.dumps([path.name, answer, sum(resource.getrusage(0)[:2]) - sum(started[:2])]), flush=True)
"""


def mat(*elements):
    return b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM" + b"".join(elements)


def element(kind, body):
    return struct.pack("<II", kind, len(body)) + body + bytes(0 if kind == 15 else -len(body) % 8)


def matrix(kind, shape, *parts):
    flags, sizes = element(6, struct.pack("<II", kind, 0)), element(5, struct.pack("<ii", *shape))
    return element(14, flags + sizes + element(1, b"x") + b"".join(parts))


def nested(depth):
    inner = matrix(6, (1, 1), element(9, bytes(8)))
    for _ in range(depth):
        inner = matrix(1, (1, 1), inner)
    return inner


def deflated_zeros(megabytes):
    stream = zlib.compressobj()
    first, next_one = (stream.compress(bytes(1 << 20)) + stream.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + next_one * (megabytes - 1)


def npy(shape, body=b"", kind="<f8"):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": kind, "fortran_order": False, "shape": shape})
    return file.getvalue() + body


def npz(members, method=zipfile.ZIP_DEFLATED, claimed=None):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method, compresslevel=1) as archive:
        for number, member in enumerate(members):
            archive.writestr(f"x{number}.npy", member)
            archive.filelist[-1].file_size = claimed or len(member)
    return file.getvalue()


def sound(samples, format):
    file = io.BytesIO()
    soundfile.write(file, np.zeros(samples, "int16"), 8000, format=format)
    return file.getvalue()


def as_json(value):
    return json.dumps(value).encode()


MANY = limits.MAX_UNPACKED_VALUES + 1
WIDEST = limits.MAX_TABLE_COLUMNS
HEADER = b'{"rate": 8000}\n'
CASES = {
    "4-gigabytes.mat": (lambda: mat(element(15, deflated_zeros(4000))), "unpacks to more"),
    "billion-cells.mat": (lambda: mat(matrix(1, (1 << 30, 1))), "arrays"),
    "billion-numbers.mat": (lambda: mat(matrix(6, (1 << 30, 1), element(9, bytes(8)))), "damaged"),
    "deep.mat": (lambda: mat(nested(3000)), "levels"),
    "many.mat": (lambda: mat(nested(0) * (limits.MAX_FILE_ARRAYS + 1)), "arrays"),
    "version-4.mat": (lambda: struct.pack("<5i", 0, 1 << 30, 1, 0, 2) + b"x\0" + bytes(80), "damaged"),
    "zeros.npz": (lambda: npz([npy((MANY,), bytes(MANY), "|i1")]), "unpacks to more"),
    "terabyte.npz": (lambda: npz([npy((1 << 37,))], claimed=1 << 40), "unpacks to more"),
    "bzip2.npz": (lambda: npz([npy((40,), bytes(320))], zipfile.ZIP_BZIP2), "damaged"),
    "many.npz": (lambda: npz([b""] * (limits.MAX_FILE_ARRAYS + 1)), "arrays"),
    "signals.npz": (lambda: npz([npy((100, 100), bytes(10_000), "|i1")] * 11), "signals; save"),
    "lying.npy": (lambda: npy((1 << 37,), bytes(320)), "damaged"),
    "lying.wav": (lambda: sound(100, "WAV")[:40] + b"\xf0\xff\xff\x7f" + bytes(200), "read 100 samples"),
    "flac.wav": (lambda: sound(MANY, "FLAC"), "unpacks to more"),
    "one-line.csv": (lambda: b"1," * (20 << 20), "line 1 is longer"),
    "wide.csv": (lambda: (b"1," * WIDEST + b"1\n") * 3, f"more than {WIDEST} columns"),
    "ragged.csv": (lambda: b"a," * (WIDEST - 1) + b"a\n" + b"x\n" * 1_000_000, "unpacks to more"),
    "open-quote.csv": (lambda: b'temp\n1\n"' + b"2\n" * 5_000_000, "line 3 has a quote"),
    "long.csv": (lambda: b"temp\n" + b"1\n" * (limits.MAX_TABLE_READINGS + 1), "rows of readings"),
    "channels.csv": (
        lambda: b"temp," + b",".join(b"p%d" % n for n in range(33)) + b"\n" + b"1," * 34,
        "columns",
    ),
    "long.manifest": (lambda: b"file\n" + b"a\n" * 20_000_000, f"more than {limits.MAX_MANIFEST_ROWS} rows"),
    "long.motors": (lambda: b"id\n" + b"a\n" * 20_000_000, f"more than {limits.MAX_IMPORT_MOTORS} rows"),
    "large.readings": (lambda: b" " * (limits.MAX_READINGS_BYTES + 1), "bytes of JSON"),
    "many.readings": (lambda: as_json([{}] * (limits.MAX_READINGS_PER_MESSAGE + 1)), "readings in one"),
    "deep.readings": (lambda: b"[" * limits.MAX_READINGS_BYTES, "not valid JSON"),
    "channels.readings": (lambda: as_json({f"c{n}": 1 for n in range(70_000)}), "fields|channels"),
    "name.readings": (lambda: as_json({"c" * 1_000_000: 1}), "channel name"),
    "time.readings": (lambda: as_json({"time": "1 " * 500_000}), "`time`"),
    "long.waveform": (lambda: HEADER + bytes(2 * limits.MAX_WAVEFORM_SAMPLES + 2), "samples"),
    "header.waveform": (lambda: b" " * limits.MAX_WAVEFORM_HEADER_BYTES + HEADER + b"00", "bytes of JSON"),
    "deep.waveform": (lambda: b'{"a":' * 800 + HEADER + b"00", "not valid JSON"),
    "large.status": (lambda: b" " * (limits.MAX_STATUS_BYTES + 1), "bytes of JSON"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_input_past_a_limit_is_refused_with_little_memory(tmp_path):
    """With `-s`, this shows each answer and the processor time that it took."""
    for name, (make, _) in CASES.items():
        (tmp_path / name).write_bytes(make())
    command = [sys.executable, "-c", READER, *CASES]
    output = subprocess.check_output(
        command, cwd=tmp_path, env=os.environ | {"OMP_NUM_THREADS": "1"}, text=True
    )
    print(output)
    answers = {name: answer for name, answer, _ in map(json.loads, output.splitlines())}
    assert {
        name: answers[name] for name, (_, cause) in CASES.items() if not re.search(cause, answers[name])
    } == {}
