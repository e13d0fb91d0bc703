"""People sign in at a real provider, and their groups decide what they may do."""

import json
from contextlib import ExitStack

import httpx
import pytest
import tomli_w
from playwright.sync_api import expect, sync_playwright

from roomprint import RoomprintError
from roomprint.server.http import provider as providers
from roomprint.server.http.provider import SignIn

GROUPS = {
    "owners": ["it"],
    "sites": {"ward": {"read": ["nurses"], "admin": ["engineers"]}, "depot": {"learn": ["engineers"]}},
}


class Hospital:
    """A server with three sites, whose people sign in at the provider."""

    def __init__(self, provider, start_server, stack, address, port, **settings):
        self.provider, self.address, self._stack = provider, address, stack
        text = tomli_w.dumps(provider.add_client(address) | GROUPS | {"scopes": []} | settings)
        self.server = start_server(port=port, sign_in=SignIn.from_toml(text))
        self.ward, self.depot, self.other = map(self.server.add_site, ("ward", "depot", "other"))

    def browser(self):
        return self._stack.enter_context(httpx.Client(trust_env=False, timeout=60))

    def leave_for_provider(self, browser):
        start = browser.get(f"{self.address}/v1/sign-in").json()["provider"]["url"]
        return browser.get(start).headers["location"]

    def come_back(self, browser, callback):
        """What follows the # of the page's address."""
        page, _, outcome = browser.get(callback).headers["location"].partition("#")
        assert page == f"{self.address}/"
        return outcome

    def attempt(self, name, *groups):
        browser, account = self.browser(), self.provider.add_person(name, *groups)
        return self.come_back(browser, self.provider.let_in(browser, account, self.leave_for_provider(browser)))

    def sign_in(self, name, *groups):
        outcome, _, token = self.attempt(name, *groups).partition("=")
        assert outcome == "sign-in", token
        return self.ward.call("POST", "/v1/sign-in", key=token)["key"]


@pytest.fixture
def hospital(provider, start_server, port):
    def start(address=f"http://127.0.0.1:{port}", port=port, **settings):
        return Hospital(provider, start_server, stack, address, port, **settings)

    with ExitStack() as stack:
        yield start


def test_groups_give_rights_site_by_site_and_the_log_has_the_name(hospital):
    place = hospital()
    ward, depot = place.ward, place.depot
    engineer, nurse = place.sign_in("Engineer Ü", "nurses", "engineers"), place.sign_in("Nurse", "nurses")
    me = ward.get("/v1/me", engineer)
    assert me["site_rights"] == {"ward": ["scan", "learn", "read", "admin"], "depot": ["scan", "learn", "read"]}
    assert (me["owner"], me["rights"]) == (False, ["scan", "learn", "read"])
    assert me["name"].startswith("Engineer Ü (") and me["name"].endswith("@example.org)")
    assert ward.get("/v1/sites/-", nurse)["name"] == "ward"
    ward.call("PATCH", "settings", {"scan_days": 3}, engineer)
    for site, method, path, key in [
        (ward, "PATCH", "settings", nurse),
        (ward, "GET", "audit", nurse),
        (depot, "GET", "devices", nurse),
        (depot, "PATCH", "settings", engineer),
        (place.other, "GET", "devices", engineer),
        (ward, "GET", "/v1/sites/-/devices", engineer),
        (ward, "DELETE", "/v1/sites/ward", engineer),
        (ward, "POST", "/v1/sign-in-links", engineer),
    ]:
        assert site.request(method, path, key, json={}).status_code == 403, path
    assert 'site="other"' not in ward.request("GET", "/metrics", engineer).text
    changed, _, signed_in = ward.get("audit")
    assert (changed["action"], changed["actor"], changed["key"]) == ("change_settings", me["name"], None)
    assert (signed_in["actor"], signed_in["details"]["right"]) == (me["name"], "admin")
    assert [entry["details"]["right"] for entry in depot.get("audit")] == ["learn"]
    assert (place.other.get("audit"), len(ward.get("keys"))) == ([], 4)

    ward.call("POST", "/v1/sign-out", key=engineer)
    assert [ward.request("GET", "devices", key).status_code for key in (engineer, nurse, "read")] == [401, 200, 200]
    assert ward.request("POST", "/v1/sign-out", "admin").status_code == 403


def test_an_owner_by_group_is_one_only_for_the_hours_of_a_sign_in(hospital, wait_for, clock):
    place = hospital(hours=2)
    key = place.sign_in("IT", "it")
    assert place.ward.get("/v1/me", key)["sites"] == ["depot", "other", "ward"]
    link = place.ward.call("POST", "/v1/sign-in-links", {"url": place.address}, key)["link"]
    assert link == f"{place.address}/sign-in/start"
    lasting = place.server.owner_key()
    clock.now += 2 * 3600 + 1
    wait_for(lambda: place.ward.request("GET", "/v1/me", key).status_code == 401)
    assert place.ward.get("/v1/me", lasting)["owner"]


def test_a_person_in_no_such_group_is_turned_away_and_the_owner_sees_why(hospital):
    place = hospital()
    assert place.attempt("Visitor") == place.attempt("Porter", "porters", "Nurses") == "sign-in-failed=no-rights"
    entry = place.ward.get("audit", place.server.owner_key())[1]
    assert (entry["action"], entry["actor"][:6]) == ("refuse_sign_in", "Porter")
    assert entry["details"]["groups"] == ["Nurses", "porters"]


def test_a_sign_in_ends_once_and_in_the_browser_that_began_it(hospital, provider):
    place, account = hospital(), provider.add_person("Nurse", "nurses")
    first, second = place.browser(), place.browser()
    callback = provider.let_in(first, account, place.leave_for_provider(first))
    assert place.come_back(second, callback) == "sign-in-failed=stale"
    state = httpx.URL(place.leave_for_provider(second)).params["state"]
    assert place.come_back(second, httpx.URL(callback).copy_set_param("state", state)) == "sign-in-failed=provider"

    callback = provider.let_in(first, account, place.leave_for_provider(first))
    token = place.come_back(first, callback).removeprefix("sign-in=")
    assert place.come_back(first, callback) == "sign-in-failed=stale"
    assert place.ward.request("GET", "devices", token).status_code == 403
    assert [place.ward.request("POST", "/v1/sign-in", token).status_code for _ in range(2)] == [200, 401]

    state = httpx.URL(place.leave_for_provider(first)).params["state"]
    declined = f"{place.address}/sign-in/callback?error=access_denied&state={state}"
    assert place.come_back(first, declined) == "sign-in-failed=refused"


def test_a_provider_that_fails_is_logged_and_keys_still_work(hospital, provider, caplog):
    place = hospital(client_secret="not the secret")
    assert place.attempt("Nurse", "nurses") == "sign-in-failed=provider"
    assert f"A sign-in at {provider.issuer} failed." in caplog.text and "not the secret" not in caplog.text
    assert place.ward.get("devices", "read") == []


def test_a_wrong_issuer_ends_on_the_page(hospital, provider):
    place = hospital(issuer=f"{provider.issuer}/none")
    assert place.leave_for_provider(place.browser()) == f"{place.address}/#sign-in-failed=provider"


def test_behind_a_reverse_proxy_with_a_prefix(hospital, proxy, port):
    place = hospital(f"http://127.0.0.1:{port}/rooms", 0)
    proxy(place.server.url)
    browser, site = place.browser(), f"{place.address}/v1/sites/ward"
    browser.headers["Authorization"] = f"Bearer {place.sign_in('Engineer', 'engineers')}"
    assert browser.get(place.address, follow_redirects=True).headers["content-type"].startswith("text/html")
    refusal = browser.put(f"{site}/picture?name=plan", content=bytes(2_000_000))
    assert (refusal.status_code, "PNG" in refusal.json()["detail"]) == (422, True)
    with browser.stream("GET", f"{site}/stream") as stream:
        assert json.loads(next(stream.iter_lines()).removeprefix("data: "))["devices"] == []


def test_in_a_browser_from_the_page_and_back(hospital, provider, proxy, port, program):
    place = hospital(f"http://localhost:{port}/rooms", 0, title="Staff")  # another site than the provider's 127.0.0.1
    proxy(place.server.url)
    expect.set_options(timeout=120_000)

    with sync_playwright() as playwright:
        offline = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
        page = playwright.chromium.launch(executable_path=program("chromium"), args=offline).new_page()
        page.set_default_timeout(120_000)
        page.goto(place.address)
        page.get_by_role("link", name="Sign in with Staff").click()
        page.wait_for_url(lambda url: "/login.html?" in url)
        asked = httpx.URL(page.url).params["callback_url"]
        for method, url, body in provider.logging_in(provider.add_person("Nurse", "nurses"), asked):
            assert page.request.fetch(url, method=method, data=body).ok
        page.evaluate("url => { location.href = url }", f"{asked}&g_continue")
        page.get_by_role("navigation").get_by_role("link", name="Settings", exact=True).click()
        expect(page.get_by_role("navigation").get_by_role("link", name="Plan", exact=True)).to_have_count(0)
        assert page.url.startswith(f"{place.address}/#/ward/")
        assert "roomprint-sign-in" not in [cookie["name"] for cookie in page.context.cookies()]
    assert place.ward.get("audit")[0]["actor"].startswith("Nurse (")


def test_without_a_provider_there_is_no_such_sign_in(empty):
    assert empty.get("/v1/sign-in", None)["provider"] is None
    assert empty.request("GET", "/sign-in/start", None).status_code == 404


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"issuer": "http://login.example.org"}, "issuer must be an address that begins with https://"),
        ({"address": "http://localhost.example.org"}, "address must be an address that begins with https://"),
        ({"sites": {"ward": {"write": ["nurses"]}}}, "write in ward in sites must be 'read', 'learn' or 'admin'"),
        ({"sites": {"ward": {"read": "nurses"}}}, "read in ward in sites must be a list"),
        ({"sites": {}, "owners": []}, "lets nobody in"),
        ({"clientid": "a"}, "clientid is not known"),
    ],
)
def test_a_mistaken_file_is_refused(changes, cause):
    good = {"issuer": "https://a.example.org", "address": "https://b.example.org", "client_id": "a"}
    with pytest.raises(RoomprintError, match=cause):
        SignIn.from_toml(tomli_w.dumps(good | {"client_secret": "b"} | GROUPS | changes))


@pytest.mark.parametrize(
    ("claim", "claims"),
    [
        ("groups", {"groups": "nurses"}),
        ("realm_access.roles", {"realm_access": {"roles": ["nurses", {"odd": 1}]}}),
        ("https://example.org/roles", {"https://example.org/roles": ["nurses"]}),
    ],
)
def test_groups_are_found_however_a_provider_gives_them(claim, claims):
    assert providers.groups_in(claims, claim) == {"nurses"}
