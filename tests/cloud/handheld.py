"""A handheld's files, as a route leaves them."""

import io
import time
from datetime import UTC, datetime
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from scipy.io import wavfile
from tests.models.signals import RPM, signal

NAMEPLATE = {"rated_power_kw": 30, "rated_rpm": RPM, "bearings": {"drive_end": "6205"}}
HEAD = "file,motor,point,axis,time,rpm,unit"
DAMAGE = "bearing_outer_race"


def wav(fault=None, seed=0, gain=1.0):
    file = io.BytesIO()
    wavfile.write(file, 12_000, (gain * signal(fault, seed=seed)).astype(np.float32))
    return file.getvalue()


def day(ago):
    return datetime.fromtimestamp(time.time() - 86_400 * ago, UTC).date().isoformat()


def zipped(files):
    file = io.BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def route(*rows):
    """Each row is a motor, a point, an axis, a date and a file's content."""
    lines = [f"{at}.wav,{','.join(row[:4])},{RPM},m/s2" for at, row in enumerate(rows)]
    files = {f"{at}.wav": row[4] for at, row in enumerate(rows)}
    return zipped(files | {"manifest.csv": "\n".join([HEAD, *lines])})
