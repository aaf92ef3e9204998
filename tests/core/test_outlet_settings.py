import re
from pathlib import Path

import pytest

from lowsky.core.errors import LowskyError
from lowsky.core.site import load_site
from lowsky.video.urls import public_name

SECRET = "whsec_hunter2hunter2hunter2hunter2hunt"
HOOK = f"webhook: {{url: 'https://example.com/hunter2', secret: {SECRET}}}"
MAIL = "host: mail, from: a@example.com, to: b@example.com"


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "site.yaml").write_text(text)
        return load_site(tmp_path / "site.yaml", public_name)

    return load


def test_the_manual_s_example_loads_without_its_secrets_files(load, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/outlets.md").read_text()
    site = load(re.search(r"```yaml\n(.*?)```", manual, re.DOTALL)[1])
    hook, broker, mail = site.alerting.outlets
    assert hook.webhook.secret_file == str(tmp_path / "secrets/webhook")
    assert (broker.mqtt.security, mail.email.security, mail.severity) == ("tls", "starttls", "high")


def test_outlets_are_no_part_of_a_feed_s_settings(load):
    site = load(f"outlets: [{{name: a, {HOOK}}}]\nfeeds: {{north: 'rtsp://10.0.0.7/main'}}")
    assert site.common == {}
    assert "hunter2" not in repr(site) + site.feeds["north"].settings.to_json()
    with pytest.raises(LowskyError, match="outlets doesn't belong here"):
        site.settings_with({"outlets": []})


@pytest.mark.parametrize("text", ["", "outlets:", "outlets: []"])
def test_there_may_be_none(load, text):
    assert load(text).alerting.outlets == ()


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        (HOOK, "name: is missing"),
        (f"nam: a, {HOOK}", "nam: unknown key; did you mean name?"),
        (f"name: 'https://b/hunter2', {HOOK}", "name: should be 1 to 64"),
        ("name: a", "webhook: is missing; an outlet needs one of"),
        (f"name: a, {HOOK}, mqtt: {{host: b}}", "mqtt: needs an outlet of its own"),
        (f"name: a, {HOOK}, severity: hunter2", "severity: should be 'low', 'medium'"),
        (f"name: a, {HOOK}, feeds: []", "feeds: should hold one or more names"),
        (f"name: a, {HOOK}, password: hunter2", "password: password doesn't belong here"),
        ("name: a, webhook: hunter2", "webhook: should hold keys and values"),
        ("name: a, webhook: {url: 'https://example.com'}", "webhook.secret: is missing"),
        ("name: a, webhook: {url_file: u, secret: hunter2}", "webhook.secret: should be whsec_"),
        ("name: a, webhook: {url_file: u, secret: whsec_hunter22}", "webhook.secret: should be whsec_"),
        (f"name: a, webhook: {{url_file: u, secret: {SECRET}, secret_file: s}}", "webhook.secret_file: give"),
        ("name: a, webhook: {url: 'file:///hunter2', secret_file: s}", "webhook.url: should be an http"),
        ("name: a, webhook: {url: 'https://a:hunter2@b', secret_file: s}", "webhook.url: should be an http"),
        ("name: a, webhook: {url: 'https://b:hunter2', secret_file: s}", "webhook.url: should be an http"),
        ("name: a, webhook: {url: 'http://b', secret_file: s, ca_file: c}", "webhook.ca_file: is of no use"),
        ("name: a, webhook: {url_file: 'https://b/hunter2'}", "webhook.url_file: should be a file"),
        ("name: a, mqtt: {host: 'mqtt://a:hunter2@b'}", "mqtt.host: should be a name"),
        ("name: a, mqtt: {host: 'b:1883'}", "mqtt.host: should be a name"),
        ("name: a, mqtt: {host: b, port: 70000}", "mqtt.port: should be from 1"),
        ("name: a, mqtt: {host: b, port: hunter2}", "mqtt.port: should be a valid integer"),
        ("name: a, mqtt: {host: b, password: hunter2}", "mqtt.username: is missing"),
        ("name: a, mqtt: {host: b, username: c, password: ''}", "mqtt.password: is empty"),
        ("name: a, mqtt: {host: b, username: c, password: x,hunter2}", "mqtt: a key has no value"),
        ("name: a, mqtt: {host: b, topic: 'a/#'}", "mqtt.topic: can't hold the wildcards"),
        ("name: a, mqtt: {host: b, topic: 'a/{camera}'}", "mqtt.topic: only {feed}"),
        ("name: a, mqtt: {host: b, key_file: k}", "mqtt.key_file: needs cert_file"),
        ("name: a, email: {host: b, to: c@example.com}", "email.from: is missing"),
        ("name: a, email: {host: b, from: a@b, to: 'c@d, e@f'}", "email.to[0]: should be one address"),
        ('name: a, email: {host: b, from: "a@b\\nBcc: c@d", to: c@d}', "email.from: should be one address"),
        (f"name: a, email: {{{MAIL}, port: 465}}", "email.security: should be tls for port 465"),
        (f"name: a, email: {{{MAIL}, username: c}}", "email.password: is missing"),
        (
            f"name: a, email: {{{MAIL}, username: c, password: hunter2é}}",
            "email.password: should be one line",
        ),
    ],
)
def test_a_mistake_is_named_by_its_key_and_never_quoted(load, entry, problem):
    with pytest.raises(LowskyError, match=re.escape(f": outlets[0].{problem}")) as raised:
        load(f"outlets: [{{{entry}}}]")
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (f"outlets: [{{name: a, {HOOK}}}, {{name: a, {HOOK}}}]", "outlets[1].name: outlets[0] has it"),
        (f"outlets: {{a: {{{HOOK}}}}}", "outlets: should be a list"),
        (f"outlet: [{{name: a, {HOOK}}}]", "outlet: unknown key; did you mean outlets?"),
        ("console_url: lowsky.example.com", "console_url: should be an http"),
        ("outlets:\n- mqtt:\n    password: *hunter2", "line 3: not valid YAML: a value that starts with *"),
        ("outlets:\n- mqtt:\n    password: !hunter2 x", "line 3: a value that starts with * or !"),
    ],
)
def test_mistakes_in_the_layout(load, text, problem):
    with pytest.raises(LowskyError, match=re.escape(problem)) as raised:
        load(text)
    assert "hunter2" not in str(raised.value)
