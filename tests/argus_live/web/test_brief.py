"""The daily brief over HTTP and on the timeline page."""

from datetime import timedelta

from playwright.sync_api import expect

from argus_live.core.time.time_range import to_local_datetime


def test_brief_lists_the_unusual_first(server, hall):
    day = to_local_datetime(hall.start + 15).date().isoformat()
    brief = server.api.get("/api/brief", params={"day": day, "source": "hall"}).json()
    assert (brief["items"][0]["kind"], brief["items"][0]["event"]["object"]) == ("missing", hall.bottle)
    assert [item["unusual"] for item in brief["items"]] == [True] + [False] * (len(brief["items"]) - 1)
    for invalid in ({"day": "yesterday"}, {"day": "0001-01-01"}, {"source": "attic"}):
        assert server.api.get("/api/brief", params=invalid).is_client_error


def test_timeline_shows_the_brief_of_any_day(dashboard, hall):
    day = to_local_datetime(hall.start + 15).date()
    with dashboard("timeline") as page:
        brief = page.get_by_role("region", name="Daily brief")
        brief.get_by_label("Day of the brief").fill(day.isoformat())
        expect(brief.get_by_role("button").first).to_contain_text("The bottle disappeared")
        expect(brief.locator("img").first).to_have_js_property("naturalWidth", 160)
        brief.get_by_label("Day of the brief").fill((day - timedelta(3)).isoformat())
        expect(brief).to_contain_text("I wasn't watching then")
        expect(brief.get_by_role("button")).to_have_count(0)
