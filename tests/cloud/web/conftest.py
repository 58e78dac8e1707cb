from concurrent.futures import ThreadPoolExecutor

import pytest
from tests.browsing import Site
from tests.running import TOKEN

from motorwatch_cloud.analysis import uploads


@pytest.fixture
def site(api):
    """The pages of the `api` fixture's server, for `tab` and `sign_in`."""
    return Site(str(api.base_url).removesuffix("/api/v1/"), TOKEN)


@pytest.fixture
def quick_uploads(monkeypatch):
    """Uploads are read in a thread, since a process of their own takes over a second to start."""
    monkeypatch.setattr(uploads, "ProcessPoolExecutor", lambda *_: ThreadPoolExecutor(1))
