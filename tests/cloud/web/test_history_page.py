from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from tests.browsing import press, sign_in, tab
from tests.cloud.analysis.test_imported_baselines import table
from tests.cloud.plant import SCRIPT
from tests.running import TOKEN


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_table_is_previewed_mapped_imported_and_learned_from(chromium, api):
    served = SimpleNamespace(url=str(api.base_url).removesuffix("/api/v1/"), token=TOKEN)
    name = SCRIPT.replace('"', "").replace(",", "")
    content = table().replace("II", name).encode()
    with tab(chromium, served) as page:
        sign_in(page, served, "/setup/history?motor=m")
        page.get_by_label("Table", exact=True).set_input_files(
            {"name": "a.csv", "mimeType": "text/csv", "buffer": content}
        )
        expect(page.locator("#result")).to_contain_text(name)
        assert api.get("/motors/m").status_code == 404
        page.get_by_label("Quantity of VI").fill("vibration")
        page.get_by_label("Unit of VI").fill("in/s")
        page.get_by_role("checkbox").last.uncheck()
        press(page, "Import")
        expect(page.locator("#result")).to_contain_text("288 values are new")
        page.get_by_role("link", name="Learn its baseline").click()
        page.get_by_label("It was sound").check()
        page.evaluate("() => { window.confirm = () => true; }")
        press(page, "Learn")
        expect(page.locator("#learned")).to_contain_text("No node sends this yet")
        page.goto(f"{served.url}/motors/m")
        expect(page.locator("figure", has_text="Vibration").first).to_be_visible()
