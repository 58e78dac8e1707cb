"""A store of revision `inputs`, with imported history, a route, an input and a webhook that waits."""

from tests.edge.stores import rows_of

from motorwatch_cloud.plant import settings
from motorwatch_cloud.relay.relayed import posts
from motorwatch_cloud.series import meanings
from motorwatch_core.plant.inputs import read_settings
from motorwatch_core.protocol import packing
from motorwatch_core.protocol.posts import Post
from motorwatch_edge.inputs.kinds import KINDS
from motorwatch_models.state.saved import ImportedBaseline


def test_the_history_its_baseline_the_input_and_its_webhook_are_kept(stored):
    database = stored("fifth")
    with database.read() as db:
        assert {one.node for one in meanings.series_of(db, "pump")} == {"history/pump", "handheld/pump"}
        learned = settings.of_site(db, None).of_motor("pump").imported_baseline
        gateway = read_settings(settings.of_site(db, "north").inputs["gateway"].settings, KINDS)
    assert packing.decode(learned, ImportedBaseline).series.keys() == {"vibration", "current"}
    assert gateway.secrets == {"secret": "secret-of-the-fixture"}
    (waiting,) = rows_of(database, posts)
    post = packing.decode(waiting.body, Post)
    assert gateway.preview(post.topic, post.payload).decoded[0].values == {"temperature": 60}
