import pytest
from tests.browsing import Site
from tests.running import TOKEN


@pytest.fixture
def site(api):
    """The pages of the `api` fixture's server, for `tab` and `sign_in`."""
    return Site(str(api.base_url).removesuffix("/api/v1/"), TOKEN)
