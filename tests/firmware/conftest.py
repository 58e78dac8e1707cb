import itertools
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from filelock import FileLock
from tests import needs
from tests.firmware.pc_node import PcNode

FIRMWARE = Path(__file__).parents[2] / "firmware"


@pytest.fixture(scope="session")
def pc_program():
    needs.program("g++")
    with FileLock(FIRMWARE / "build" / "pc.lock"):  # Test processes share the folder.
        subprocess.run([needs.program("make"), "--silent", "-C", FIRMWARE, "pc"], check=True)
    return FIRMWARE / "build" / "node"


@pytest.fixture
def pc_node(pc_program, tmp_path):
    """`pc_node(*options)` powers up a node with a blank flash."""
    numbers = itertools.count()
    with ExitStack() as stack:
        yield lambda *options: stack.enter_context(
            PcNode(pc_program, tmp_path / f"flash{next(numbers)}", options)
        )
