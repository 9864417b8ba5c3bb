"""The playground in headless Chromium: over the real models where their words matter, else over the stand-in."""

import json
import os
import shutil
import subprocess

import pytest
from harness import until
from playwright.sync_api import expect, sync_playwright

from app.playground import PUBLIC_PATHS

PATIENCE_MS = 300_000  # it only turns a hang into a failure
MARKUP = "<img src=x onerror=\"document.title='run'\"> The <b>soup</b> was awful &amp; cold.</p><script>f()</script>"

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "these tests need chromium on the PATH: apt-get install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a service's page. A script error, a breach of the CSP or a request elsewhere fails the test."""
    context, faults = browser.new_context(permissions=["clipboard-read", "clipboard-write"]), []
    context.set_default_timeout(PATIENCE_MS)

    def visit(client, ready=True):
        page, home = context.new_page(), str(client.base_url)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: faults.append(line.text) if "Content Security Policy" in line.text else None)
        page.on("request", lambda request: None if request.url.startswith(home) else faults.append(request.url))
        page.goto(home)
        if ready:
            expect(page.locator("#submit")).to_be_enabled()
        return page

    yield visit
    context.close()
    assert faults == []


@pytest.fixture
def page(visit, service):
    return visit(service.client)


def submit(page, text):
    page.get_by_label("Text", exact=True).fill(text)
    page.get_by_role("button", name="Rewrite").click()


def wait_for_state(page, panel, state="done"):
    expect(page.locator(f"#{panel}")).to_have_attribute("data-state", state)


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def run_curl(page, folder, **variables):
    environment = {"PATH": os.environ["PATH"], **variables}
    command = ["sh", "-c", page.locator("#curl").text_content()]
    return json.loads(subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True).stdout)


def test_it_shows_the_real_rewrite_and_ladder(visit, client):
    page = visit(client)
    with page.expect_response("**/rewrite") as single, page.expect_response("**/variants") as ladder:
        submit(page, "The waiter at Luigi's was rude.")
    wait_for_state(page, "ladder")
    assert texts(page, ".rewrite") == [single.value.json()["text"]]
    assert "rude" in "".join(texts(page, ".source del"))
    assert texts(page, ".rewrite mark")
    assert "Luigi" not in "".join(texts(page, ".rewrite mark"))
    variants = ladder.value.json()["variants"]
    assert texts(page, "tbody th") == ["−4", "−3", "−2", "−1", "0", "+1", "+2", "+3", "+4"]
    achieved = [float(grade.replace("−", "-")) for grade in texts(page, ".achieved")]
    assert achieved == pytest.approx([variant["achieved_grade"] for variant in variants], abs=0.051)
    assert [text.removesuffix(" approximate") for text in texts(page, "td.prose")] == [v["text"] for v in variants]


def test_markup_is_shown_as_text(page):
    submit(page, MARKUP)
    wait_for_state(page, "ladder")
    assert texts(page, ".source") == [MARKUP]
    assert [text.upper() for text in texts(page, ".rewrite, td.prose")] == [MARKUP.upper()] * 10
    assert page.locator("main :is(img, b, script)").count() == 0
    assert page.title() == "ctvae playground"


@pytest.mark.parametrize(
    ("before", "after", "removed", "added"),
    [
        ("It was very bad.", "It was good.", ["very bad"], ["good"]),
        ("Fix it, you idiot.", "Please fix it.", ["Fix", ", you idiot"], ["Please fix"]),
        ("i don't\n\n know 😀", "I don't\n\n know 😀!", ["i"], ["I", "!"]),
        ("no no no", "no no", ["no"], []),
        ("Same.", "Same.", [], []),
        ("." * 20_000, "!" * 20_000, [], []),
    ],
    ids=["replaced", "both ends", "spacing", "repeats", "same", "too large"],
)
def test_only_changed_words_are_marked(page, before, after, removed, added):
    old, new = page.evaluate("async (texts) => (await import('/static/diff.js')).diff(...texts)", [before, after])
    assert ("".join(old), "".join(new)) == (before, after)
    assert (old[1::2], new[1::2]) == (removed, added)


def test_the_curl_command_survives_the_shell(page, tmp_path):
    text = "It's \"$HOME\" `touch a` $(touch b) '; touch c; ' \\n back\\\nslash! é 😀"
    submit(page, text)
    wait_for_state(page, "result")
    assert [run_curl(page, tmp_path)["text"]] == texts(page, ".rewrite")
    assert list(tmp_path.iterdir()) == []
    page.get_by_role("button", name="Copy").click()
    expect(page.locator("#copied")).to_have_text("Copied")
    assert [page.evaluate("navigator.clipboard.readText()")] == texts(page, "#curl")


def test_it_works_by_keyboard_alone(page):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("Tab", "Tab", "ControlOrMeta+a")
    page.keyboard.type("Send it to Bo.")
    press("Tab", "ArrowLeft", "Tab", "Tab", "Enter", "Tab", "Space", "Tab", "B", "o")
    request = {"text": "Send it to Bo.", "attribute": "formality", "mode": "tone", "keep": ["Bo"]}
    with page.expect_request("**/rewrite") as sent:
        press("Control+Enter")
    assert sent.value.post_data_json == request | {"grade": 2}
    with page.expect_request("**/rewrite") as sent:
        press("Shift+Tab", "Shift+Tab", "Shift+Tab", "Home")
    assert sent.value.post_data_json == request | {"grade": -3}
    expect(page.get_by_role("slider", name="Grade")).to_have_attribute("aria-valuetext", "−3, texting")


def test_nothing_overflows_a_phone(page):
    page.set_viewport_size({"width": 320, "height": 640})
    submit(page, f"See {'w' * 200} now.")
    wait_for_state(page, "ladder")
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_a_miss_is_explained(page):
    page.get_by_label("toxicity").check()
    submit(page, "Miss.")
    expect(page.locator("#result .badge")).to_have_text("approximate")
    expect(page.locator("#result .notice")).to_contain_text("the nearest. It may still be abusive.")


def test_an_error_replaces_the_result_until_the_next_one(page):
    submit(page, "Fine.")
    wait_for_state(page, "result")
    submit(page, "a" * 20_001)
    expect(page.locator("#result [role=alert]")).to_contain_text("the limit is 20000")
    assert texts(page, ".rewrite") == []
    submit(page, "Better.")
    expect(page.locator(".rewrite")).to_have_text("BETTER.")
    assert texts(page, "#result [role=alert]") == [""]


@pytest.mark.parametrize(
    ("fail", "message"),
    [
        (lambda route: route.abort(), "cannot be reached"),
        (lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"), "HTTP 502"),
    ],
)
def test_a_failure_on_the_way_is_reported(page, fail, message):
    page.route("**/rewrite", fail)
    submit(page, "Fine.")
    expect(page.locator("#result [role=alert]")).to_contain_text(message)


def test_an_edit_drops_the_request_and_dates_the_result(page):
    submit(page, "First.")
    wait_for_state(page, "ladder")
    page.route("**/rewrite", lambda route: None, times=1)  # never answered
    with page.expect_request("**/rewrite"):
        submit(page, "Second.")
    with page.expect_event("requestfailed"):
        page.get_by_label("Text", exact=True).fill("Third.")
    assert texts(page, ".progress") == ["Out of date", "Out of date"]
    assert texts(page, ".rewrite, #result [role=alert]") == ["", "FIRST."]


def test_a_long_text_gets_its_ladder_only_on_request(page):
    submit(page, "A long review. " * 30)
    wait_for_state(page, "result")
    assert page.locator("#ladder").get_attribute("data-state") == "idle"
    page.get_by_role("button", name="Show every grade").click()
    expect(page.locator("tbody tr")).to_have_count(9)


def test_it_waits_for_a_service_that_is_starting(visit, start):
    replica = start("loading", wait=False)
    until(lambda: replica.client.get("/healthz").is_success)
    page = visit(replica.client, ready=False)
    expect(page.locator("#connection")).to_contain_text("Waiting for the service")
    (replica.folder / "loading").unlink()
    expect(page.locator("#submit")).to_be_enabled()
    assert texts(page, "#connection") == [""]


def test_it_asks_for_a_key_and_never_shows_it(visit, start, tmp_path):
    page = visit(start(api_keys="open-sesame").client, ready=False)
    field = page.get_by_label("API key")
    for wrong in ("guess", "ключ"):
        field.fill(wrong)
        field.press("Enter")
        expect(page.locator("#key-error")).to_have_text("That key was not accepted.")
    field.fill(" open-sesame ")
    field.press("Enter")
    expect(field).to_be_hidden()
    submit(page, "Fine.")
    expect(page.locator(".rewrite")).to_have_text("FINE.")
    assert "open-sesame" not in page.content() + page.url + json.dumps(page.context.storage_state())
    assert run_curl(page, tmp_path, CTVAE_API_KEY="open-sesame")["text"] == "FINE."


def test_its_files_have_a_strict_policy_and_are_not_in_the_schema(service):
    for path in PUBLIC_PATHS:
        policy = service.client.get(path).headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy
    assert PUBLIC_PATHS.isdisjoint(service.client.get("/openapi.json").json()["paths"])
