import re

from tests.cloud.plant import HOUR, NOW, OWN_PAGE, SCRIPT, alarm, browser, burst, store
from tests.running import TOKEN

from motorwatch_cloud.access.access import Access
from motorwatch_cloud.web import sessions
from motorwatch_core.data.measurement import Reading, Waveform
from motorwatch_core.data.times import iso
from motorwatch_core.finding import Condition
from motorwatch_core.protocol.batch import Batch, MotorReport, NodeReport, Rejection


def every_page(client):
    """Follows the links from the plant's page, but for those that only combine filters that were tried."""
    pages, waiting, tried = {}, ["/"], set()
    while waiting:
        path, _, query = (link := waiting.pop(0)).partition("#")[0].partition("?")
        if untried := {(path, one) for one in query.split("&")} - tried:
            tried |= untried
            answer = client.get(link)
            assert answer.status_code == 200, (link, answer.text)
            is_page = answer.headers["content-type"].startswith("text/html")
            pages[link] = answer.text if is_page else ""
            for found in re.findall(r'<a [^>]*href="([^"]+)"', pages[link]):
                waiting.append(answer.url.join(found.replace("&amp;", "&")).raw_path.decode())
    return pages


def test_every_link_leads_somewhere_and_users_text_stays_text(api, sink):
    odd, path = '<i a="?%&', "%3Ci%20a%3D%22%3F%25%26"
    tiny = Waveform(odd, NOW - 9, "acoustic", SCRIPT, 8000, 1.0, b"\0\0")
    readings = [Reading(odd, NOW - 300 * step, {"vibration": step, SCRIPT: 1}) for step in range(12)]
    store(sink, *readings, burst(NOW - 2 * HOUR), burst(NOW, 89.6), tiny, motor=odd)
    api.put(f"/motors/{path}", json={"name": SCRIPT, "bearings": {"drive_end": SCRIPT}}).raise_for_status()
    api.put("/motors/unheard", json={})
    alarm(sink, odd, "bearing_ball", channel="vibration", point="drive_end", lines_hz=(89.6,))
    alarm(sink, odd, "anomaly", channel=SCRIPT)
    api.patch("/alerts/1", json={"assignee": SCRIPT, "work_order": SCRIPT}).raise_for_status()
    api.post("/alerts/1/close", json={"verdict": "confirmed", "comment": SCRIPT})
    store(sink, Reading(odd, NOW + HOUR, {"vibration": 1}), burst(NOW + HOUR), motor=odd)

    with browser(api, TOKEN) as client:
        pages = every_page(client)
        assert "script-src 'self';" in client.get("/").headers["content-security-policy"]
    assert {
        "/alerts/1",
        f"/motors/{path}/repairs",
        "/motors/unheard/waveforms",
        "/setup/people",
    } < pages.keys()
    assert "&lt;script&gt;alert(1)" in pages["/"]
    assert '"found_hz":[89.6' in pages[f"/motors/{path}/repairs"]
    assert [link for link, page in pages.items() if "<script>alert" in page or "<i a" in page] == []


def test_the_plant_is_worst_first_and_no_two_states_share_a_word_or_a_shape(api, sink):
    with browser(api, TOKEN) as client:
        assert "Add the first node" in client.get("/").text
        states = ["healthy", "stopped", "learning"]
        sink.commit(Batch(motors=[MotorReport(state, Condition(state, learned=0.4)) for state in states]))
        store(sink, Reading("learning", NOW, {"speed": 1}), motor="learning")
        alarm(sink, "offline", "node_offline")
        alarm(sink, "sensor_fault", "sensor_fault")
        alarm(sink, "warning")
        alarm(sink, "critical", severity="critical")
        page = client.get("/").text
    order = ["critical", "warning", "sensor_fault", "offline", *reversed(states)]
    plant = api.get("/plant").json()["motors"]
    assert [one["motor"]["id"] for one in plant] == [one["standing"] for one in plant] == order
    rows = re.findall(r'class="row" href="/motors/(\w+)">\s*<span.*?(<svg.*?</svg>)([\w ]+)', page)
    ids, shapes, words = zip(*rows, strict=True)
    assert list(ids) == order
    assert len(set(shapes)) == 7
    assert len(set(words)) == 7
    assert "40% of its baseline" in page


def test_neither_an_unmeasured_motor_nor_one_with_an_older_alert_passes_for_sound(api, sink):
    api.put("/motors/spare", json={})
    alarm(sink, "kiln", severity="critical")
    with browser(api, TOKEN) as client:
        plant = client.get("/").text
        report = client.get("/report", params={"motor": "kiln", "from": iso(NOW - 60)}).text
    assert "1 motor is not watched yet" in plant
    assert "None was raised in this period." in report
    assert '<a href="/alerts/1">Overheating</a>' in report


def test_refusals_are_on_the_nodes_page_and_warned_of_for_an_hour(api, sink, clock):
    bad = [Rejection(NOW - at, "<i>{0}", SCRIPT, "malformed", f"{SCRIPT} {at}", SCRIPT) for at in (9, 8)]
    sink.commit(Batch(rejections=[*bad, Rejection(NOW - 60, "twin", "t", "same_id", "Flash one.", "")]))
    with browser(api, TOKEN) as client:
        plant, nodes = (client.get(path).text for path in ("/", "/setup/nodes"))
        assert "share the id &#39;twin&#39;" in plant
        assert "from &#39;&lt;i&gt;{0}&#39; was refused" in plant
        assert all(text in nodes for text in ("&lt;/script&gt; 8", "2 in all", "Flash one."))
        assert SCRIPT not in nodes
        assert "2 in all" not in client.get("/setup/nodes?q=twin").text
        clock.now += HOUR
        assert "See why" not in client.get("/").text
        assert "2 in all" in client.get("/setup/nodes").text


def test_the_nodes_page_tells_a_sleeping_node_from_a_dead_one_and_shows_a_wrong_clock(api, sink, hearing):
    hearing.kill("dead")
    for _ in range(3):
        hearing.hear(["sleepy"], vibration=1, battery=3.1)
        hearing.wills(["sleepy"])
        hearing.wait(600)
    hearing.take([NodeReport("late", "", "", heard_at=NOW + HOUR, clock_offset_s=-8 * HOUR)])
    with browser(api, TOKEN) as client:
        cards = {id: client.get(f"/setup/nodes?q={id}").text for id in ("dead", "sleepy", "late")}
    assert "</svg>Offline<" in cards["dead"]
    assert "</svg>Asleep<" in cards["sleepy"]
    assert "8 h behind" in cards["late"]


def test_a_session_changes_nothing_from_another_site(api, sink):
    alarm(sink, "m")
    with browser(api) as client:
        assert client.get("/alerts/1").headers["location"] == "/sign-in?next=%2Falerts%2F1"
        assert client.post("/sign-in", json={"token": TOKEN}).status_code == 403
        assert client.post("/sign-in", json={"token": "wrong"}, headers=OWN_PAGE).status_code == 403
        cookie = client.post("/sign-in", json={"token": TOKEN}, headers=OWN_PAGE).headers["set-cookie"]
        assert "HttpOnly" in cookie
        assert "SameSite=lax" in cookie
        assert TOKEN not in cookie
        for path in ("/api/v1/alerts/1/acknowledge", "/upload/motors?preview=false", "/sign-out"):
            assert client.post(path, content="id\nnew").status_code == 403
        asking = {"Origin": "http://other.invalid", "Access-Control-Request-Method": "POST"}
        assert (
            "access-control-allow-origin"
            not in client.options("/api/v1/alerts/1/close", headers=asking).headers
        )
        assert client.post("/api/v1/alerts/1/acknowledge", headers=OWN_PAGE).json()["state"] == "acknowledged"


def test_a_session_has_its_tokens_role_and_ends_with_it(api, clock):
    token = api.post("/tokens", json={"name": "guest", "role": "viewer"}).json()["token"]
    with browser(api, token) as guest, browser(api, TOKEN) as leaver, browser(api, TOKEN) as stayer:
        assert guest.get("/setup/notifications").status_code == 403
        assert (
            guest.post("/upload/motors?preview=false", content="id\nnew", headers=OWN_PAGE).status_code == 403
        )
        api.delete("/tokens/guest")
        assert guest.get("/").status_code == 303

        kept = dict(leaver.cookies)
        leaver.post("/sign-out", headers=OWN_PAGE)
        leaver.cookies.update(kept)
        assert leaver.get("/").status_code == 303
        assert stayer.get("/").status_code == 200
        clock.now += sessions.SESSION_S
        assert stayer.get("/").status_code == 303


def test_an_invitation_signs_in_once(api, database, clock):
    link = sessions.invitation(Access(database, TOKEN), TOKEN, clock.now)
    with browser(api) as first, browser(api) as second:
        assert first.get(link, follow_redirects=True).url.path == "/"
        assert "only once" in second.get(link).text
        assert second.get("/").status_code == 303
