"""The manual's examples work, and its links lead somewhere."""

import re
import shlex
import shutil
from collections import Counter
from functools import cache
from itertools import groupby, pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import click
import numpy as np
import pytest
import rasterio
import yaml
from markdown_it import MarkdownIt

import lowsky
from lowsky.cli.main import COMMANDS, app
from lowsky.core.site import load_site
from lowsky.video.urls import public_name
from tests import painted
from tests.deploy import chart
from tests.runs import clip  # noqa: F401
from tests.telemetry import photos

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = [README, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
IN_A_CONTAINER = re.compile(r"^(docker compose exec \S+|kubectl exec \S+ --) ")
NEEDS_A_PEER = re.compile(r"://|\bclient\b|\brequest_body\b")

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@cache
def blocks(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def spans(page, *kinds):
    return [span for block in blocks(page) for span in block.children or () if span.type in kinds]


def examples(*languages):
    return [
        pytest.param(page, block.content, id=f"{page.name}:{block.map[0] + 1}")
        for page in PAGES
        for block in blocks(page)
        if block.type == "fence" and block.info in languages
    ]


def links(page):
    """The file and the anchor of each link that stays within the checkout."""
    found = (
        urlsplit(span.attrGet("href") or span.attrGet("src")) for span in spans(page, "link_open", "image")
    )
    return [
        ((page.parent / unquote(link.path)).resolve() if link.path else page, link.fragment)
        for link in found
        if not link.scheme
    ]


def anchors(page):
    """As GitHub makes them."""
    headings = (text for block, text in pairwise(blocks(page)) if block.type == "heading_open")
    titles = ("".join(span.content for span in heading.children) for heading in headings)
    slugs = Counter(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)
    return {f"{slug}-{n}" if n else slug for slug, count in slugs.items() for n in range(count)}


def lowsky_calls(script):
    """The arguments of each `lowsky` command. Where lines have a prompt, the others are output."""
    lines = script.replace("\\\n", " ").splitlines()
    for line in [line[2:] for line in lines if line.startswith("$ ")] or lines:
        words = shlex.shlex(IN_A_CONTAINER.sub("", line), posix=True, punctuation_chars=True)
        words.whitespace_split = True
        for _, (program, *arguments) in groupby(words, lambda word: set(word) <= set("();&|<>")):
            if program == "lowsky" or program.endswith("bin/lowsky"):
                yield arguments


def command_of(arguments):
    command = app
    while isinstance(command, click.Group) and arguments and not arguments[0].startswith("-"):
        name, *arguments = arguments
        command = command.get_command(click.Context(command), name)
        assert command, f"there is no command {name}"
    return command, arguments


def check_names(arguments):
    """For a synopsis or a mention, whose values are placeholders or left out."""
    command, rest = command_of(arguments)
    options = command.get_params(click.Context(command))
    known = {name for option in options for name in option.opts + option.secondary_opts}
    assert set(re.findall(r"(?<![\w-])--[\w-]+", " ".join(rest))) <= known, arguments


@every_page
def test_links_lead_to_a_file_and_a_heading(page):
    assert [
        f"{target}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ] == []


def test_the_readme_links_to_every_page():
    assert set(PAGES) - {target for target, _ in links(README)} == {README}


@every_page
def test_the_commands_options_and_scripts_in_the_text_exist(page):
    for span in spans(page, "code_inline"):
        if re.search(r"(^|-- )lowsky (?!is up)", span.content):
            for arguments in lowsky_calls(span.content):
                check_names(arguments)
    for script in re.findall(r"\b(?:benchmarks|docs|recipes|tests)/[\w/]+\.(?:py|sh)", page.read_text()):
        assert (ROOT / script).exists(), script


def test_the_usage_page_names_every_command():
    usage = (ROOT / "docs/usage.md").read_text()
    assert [name for name in COMMANDS if f"`lowsky {name}`" not in usage] == []


@pytest.mark.parametrize(("page", "script"), examples("sh", "console"))
def test_command_lines_parse(page, script):
    for arguments in lowsky_calls(script):
        if any(word.startswith("[-") for word in arguments):
            check_names(arguments)
        else:
            command, rest = command_of(arguments)
            command.make_context("lowsky", rest)


def test_commands_are_found_wherever_a_shell_would_run_them():
    script = """
        .venv/bin/lowsky detect 'a b.mp4' \\
            --out c  # lowsky comment
        (. services.env; lowsky serve decoder & lowsky serve gate)
        helm install lowsky charts/lowsky
    """
    assert list(lowsky_calls(script + "\ndocker compose exec lowsky lowsky feeds list")) == [
        ["detect", "a b.mp4", "--out", "c"],
        ["serve", "decoder"],
        ["serve", "gate"],
        ["feeds", "list"],
    ]


@pytest.mark.parametrize(("page", "text"), examples("yaml"))
def test_yaml_loads(page, text, tmp_path):
    if page.name == "deploying.md":
        chart.template(values=yaml.safe_load(text))
    elif page.name == "monitoring.md":  # of Prometheus
        (rules,) = yaml.safe_load(text)["rule_files"]
        assert (ROOT / rules.removeprefix("/path/to/")).exists()
    else:
        (tmp_path / "site.yaml").write_text(text)
        load_site(tmp_path / "site.yaml", public_name)


@pytest.fixture(scope="module")
def reader_s_files(tmp_path_factory, clip):  # noqa: F811
    """The files that the Python examples name."""
    folder = tmp_path_factory.mktemp("reader")
    for name in ("recordings", "may", "june"):
        (folder / name).mkdir()
    shutil.copy(clip, folder / "clip.mp4")
    shutil.copy(clip, folder / "recordings")
    painted.write_export(folder / "best.onnx")
    red_block = painted.picture((320, 240), ("drone", (100, 100, 20, 20)))
    photos.save(folder / "photo.jpg", pixels=red_block[..., ::-1])

    photos.save(folder / "DJI_0025.JPG", photos.xmp(photos.dji()), size=(4000, 2250))
    around_home = rasterio.Affine(0.001, 0, 10.95, 0, -0.001, 48.05)
    with rasterio.open(
        folder / "terrain.tif", "w", "GTiff", 100, 100, 1, "EPSG:4326", around_home, "int16"
    ) as dem:
        dem.write(np.full((100, 100), 500), 1)

    line = "<LineString><coordinates>11,48 11,48.002</coordinates></LineString>"
    (folder / "line.kml").write_text(f"<kml><Placemark><name>North loop</name>{line}</Placemark></kml>")
    for flight in ("may", "june"):
        photos.save(folder / flight / "1.JPG", photos.xmp(photos.dji()), pixels=photos.view(0, 0, 30, -90))
    list(lowsky.detect(folder / "may", profile="patrol", route=folder / "line.kml", out=folder / "out/may"))
    return folder


@pytest.mark.parametrize(("page", "source"), examples("python"))
def test_python_compiles_and_runs_unless_it_needs_a_peer(page, source, reader_s_files, monkeypatch, capsys):
    code = compile(source, page.name, "exec")
    if not NEEDS_A_PEER.search(source):
        monkeypatch.chdir(reader_s_files)
        exec(code, {"lowsky": lowsky})
        assert capsys.readouterr().out
