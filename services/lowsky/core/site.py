"""Reads a site's YAML file: settings for all feeds, overrides for some, the feeds and the outlets."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import count
from pathlib import Path
from typing import Any

import yaml
from pydantic import ConfigDict, TypeAdapter, ValidationError

from lowsky.core.errors import LowskyError
from lowsky.core.outlet_settings import KINDS, Alerting
from lowsky.core.settings import FILE_KEYS, Settings

VERSION = "1"
MAX_DEPTH = 12  # an anchor that refers to itself has no bottom
MOST_VALUES = 500_000  # aliases of aliases multiply
LONGEST_FEED_ID = 100

type Tree = dict[str, Any]

# A dataclass takes a configuration only from the type around it.
_STRICT = ConfigDict(extra="forbid", allow_inf_nan=False)
_SETTINGS = TypeAdapter(list[Settings], config=_STRICT)
_ALERTING = TypeAdapter(list[Alerting], config=_STRICT)
_ALERTING_KEYS = ("outlets", "console_url")
_OUTER_KEYS = ("version", "sources", "feeds", "url", "model", *_ALERTING_KEYS)
_PLAIN_WORDS = {
    "dataclass_type": "should hold keys and values",
    "dict_type": "should hold keys and values",
    "tuple_type": "should be a list, in square brackets",
    "missing": "is missing",
    "string_type": "should be text",
}
_SINGLE_QUOTES = "a value with a backslash, such as a Windows path, should be in single quotes"
_QUOTE_IT = "a value that starts with * or ! should be in quotes"
_ADVICE = {  # by the start of PyYAML's words
    "found undefined": _QUOTE_IT,  # an alias or a tag, or a password
    "found character '\\t'": "it holds a tab; use spaces",
    "found unknown escape": _SINGLE_QUOTES,
    "expected escape sequence": _SINGLE_QUOTES,
    "mapping values are not": "check the indentation, and that a plain space follows each key's colon",
}


@dataclass(frozen=True)
class DeclaredFeed:
    url: str = field(repr=False)
    model: str  # nothing means the default
    settings: Settings


@dataclass(frozen=True)
class Site:
    common: Tree
    overrides: dict[str, Tree]  # by source pattern, in the file's order
    feeds: dict[str, DeclaredFeed]  # by id
    alerting: Alerting = field(default_factory=Alerting)

    def settings_for(self, source: str) -> Settings:
        return _validated(self.tree_for(source))

    def settings_with(self, override: Tree) -> Settings:
        """The common settings under an override that came as JSON, read as if it were in the file."""
        return _validated(_merged(self.common, _as_text(override)))

    def tree_for(self, *names: str) -> Tree:
        tree = self.common
        for pattern, override in self.overrides.items():
            if any(_matches(pattern, name) for name in names):
                tree = _merged(tree, override)
        return tree

    def unmatched(self, sources: Iterable[str]) -> list[str]:
        """The patterns that apply to none of the sources."""
        names = list(sources)
        return [pattern for pattern in self.overrides if not any(_matches(pattern, name) for name in names)]


def check_feed_id(feed_id: str) -> None:
    """The id is never quoted, since it may be an address that was put in the wrong place."""
    if "://" in feed_id:
        raise LowskyError("a feed's id should be a name, such as north-gate, and not its address")
    if not (0 < len(feed_id) <= LONGEST_FEED_ID and feed_id.isprintable() and feed_id == feed_id.strip()):
        raise LowskyError(
            f"a feed's id should be 1 to {LONGEST_FEED_ID} printable characters, with no space at either end"
        )


def load_site(path: Path, public_name: Callable[[str], str]) -> Site:
    """Read and check the whole file. `public_name` strips an address of secrets, as in source names."""
    try:
        with path.open("rb") as file:  # read as it goes, in case it is a video
            document = yaml.compose(file, yaml.SafeLoader)
        tree = _mapping(_plain(document, public_name, count()) if document else {}, "the file")
        _anchor_files(tree, path.absolute().parent)
        return _site(tree, public_name)
    except OSError as error:
        problem = str(error.strerror)
    except yaml.MarkedYAMLError as error:
        # The full message quotes the line, which may hold a camera's password.
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        advice = (text for start, text in _ADVICE.items() if str(error.problem).startswith(start))
        problem = f"{line}not valid YAML: {next(advice, error.problem)}"
    except yaml.YAMLError:
        problem = "not UTF-8 text"
    except RecursionError:
        problem = "nested too deeply"
    except LowskyError as error:
        problem = str(error)
    raise LowskyError(f"{path}: {problem}")


def _anchor_files(tree: Tree, folder: Path) -> None:
    """A file that the settings name is looked for from their own folder, wherever lowsky is run."""
    sections = [part for key in ("sources", "feeds") if isinstance(part := tree.get(key), dict)]
    for settings in [tree, *(entry for part in sections for entry in part.values())]:
        for section, key in FILE_KEYS:
            _anchor(_section(settings, section), key, section, folder)
    for number, outlet in enumerate(outlets if isinstance(outlets := tree.get("outlets"), list) else ()):
        for kind in KINDS:
            for key in _section(outlet, kind):
                if key.endswith("_file"):
                    _anchor(outlet[kind], key, f"outlets[{number}].{kind}", folder)


def _section(tree: Any, name: str) -> Tree:
    return part if isinstance(tree, dict) and isinstance(part := tree.get(name), dict) else {}


def _anchor(section: Tree, key: str, where: str, folder: Path) -> None:
    if isinstance(name := section.get(key), str):
        if "://" in name:
            raise LowskyError(f"{where}.{key}: should be a file on this machine, not an address")
        section[key] = str(folder / os.path.expanduser(name))  # noqa: PTH111 (Path's own may raise)


def _site(common: Tree, public_name: Callable[[str], str]) -> Site:
    if (version := common.pop("version", VERSION)) != VERSION:
        raise LowskyError(f"version: this lowsky reads version {VERSION}, not {version}")
    overrides = _mapping(common.pop("sources", {}), "sources")
    feeds = _mapping(common.pop("feeds", {}), "feeds")
    _check_unsplit(feeds, "feeds")
    alerting = _alerting({key: value for key in _ALERTING_KEYS if (value := common.pop(key, {})) != {}})
    _validated(common)
    for pattern, override in overrides.items():
        where = f"sources.{pattern}"
        _validated(_merged(common, _mapping(override, where)), where)
    site = Site(common, overrides, {}, alerting)
    return replace(site, feeds={name: _feed(site, name, feed, public_name) for name, feed in feeds.items()})


def _feed(site: Site, feed_id: str, entry: Any, public_name: Callable[[str], str]) -> DeclaredFeed:
    try:
        check_feed_id(feed_id)
    except LowskyError as error:
        raise LowskyError(f"feeds: {error}") from None
    where = f"feeds.{feed_id}"
    override = {"url": entry} if isinstance(entry, str) else dict(_mapping(entry, where))
    _check_unsplit(override, where)
    url, model = override.pop("url", ""), override.pop("model", "") or ""
    is_address = isinstance(url, str) and "://" in url
    names = [feed_id, public_name(url)] if is_address else [feed_id]
    settings = _validated(_merged(site.tree_for(*names), override), where)  # first, to catch a misspelt url
    if not is_address:
        problem = "should be an address, such as rtsp://10.0.0.7/main" if url else "is missing"
        raise LowskyError(f"{where}.url: {problem}")
    if not isinstance(model, str) or _may_hold_secret(model):
        raise LowskyError(f"{where}.model: should be a model's name")
    return DeclaredFeed(url, model, settings)


def _check_unsplit(tree: Tree, where: str) -> None:
    """Within braces, a comma in a password starts a new key, which has no value."""
    if any("@" in key and not value for key, value in tree.items()):
        raise LowskyError(f"{where}: an address that holds a comma should be in quotes")


def _plain(node: yaml.Node, public_name: Callable[[str], str], counter: Iterator[int], depth: int = 0) -> Any:
    """Dicts, lists and strings. Each setting's own type reads the strings, since YAML would read 010 as 8."""
    if depth > MAX_DEPTH:
        raise LowskyError(f"line {node.start_mark.line + 1}: nested too deeply")
    if next(counter) >= MOST_VALUES:
        raise LowskyError(f"holds over {MOST_VALUES:,} values, counting each use of an alias")
    if node.tag.startswith("!"):  # it would be cut off the value
        raise LowskyError(f"line {node.start_mark.line + 1}: {_QUOTE_IT}")
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, public_name, counter, depth + 1) for item in node.value]
    if isinstance(node, yaml.ScalarNode):
        return {} if node.tag.endswith(":null") else node.value
    tree: Tree = {}
    for key, value in node.value:
        line = f"line {key.start_mark.line + 1}"
        if not isinstance(key, yaml.ScalarNode):
            raise LowskyError(f"{line}: a key should be a name")
        name = public_name(key.value) if "://" in key.value else key.value
        if name in tree:
            raise LowskyError(f"{line}: {name} is given twice")
        tree[name] = _plain(value, public_name, counter, depth + 1)
    return tree


def _as_text(value: Any) -> Any:
    """What `_plain` would give for the same JSON."""
    if isinstance(value, dict):
        return {key: _as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_text(item) for item in value]
    if value is None:
        return {}
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def _may_hold_secret(text: str) -> bool:
    return "://" in text or "@" in text


def _mapping(value: Any, where: str) -> Tree:
    if not isinstance(value, dict):
        raise LowskyError(f"{where} should hold keys and values")
    return value


def _merged(base: Tree, override: Tree) -> Tree:
    merged = dict(base)
    for key, value in override.items():
        both_sections = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if both_sections else value
    return merged


def _validated(tree: Tree, where: str = "") -> Settings:
    try:
        return _SETTINGS.validate_python([tree])[0]
    except ValidationError as invalid:
        problem = _explained(invalid, where, [*_OUTER_KEYS, *_keys_of(_SETTINGS)], holds_secrets=False)
    raise LowskyError(problem)


def _alerting(tree: Tree) -> Alerting:
    if isinstance(tree.get("outlets"), dict):
        raise LowskyError("outlets: should be a list, whose entries each start with `- name:`")
    try:
        return _ALERTING.validate_python([tree])[0]
    except ValidationError as invalid:
        problem = _explained(invalid, "", _keys_of(_ALERTING), holds_secrets=True)
    raise LowskyError(problem)


def _keys_of(adapter: TypeAdapter[Any]) -> list[str]:
    return [key for part in adapter.json_schema()["$defs"].values() for key in part.get("properties", ())]


def _explained(invalid: ValidationError, where: str, known: list[str], holds_secrets: bool) -> str:
    error = min(invalid.errors(), key=lambda each: each["type"] == "missing")  # a misspelt key is missing too
    steps = [f"[{step}]" if isinstance(step, int) else f".{step}" for step in error["loc"][1:]]
    key = (where + "".join(steps)).removeprefix(".").removesuffix(".[key]")
    if error["type"] == "unexpected_keyword_argument":
        name = str(error["loc"][-1])
        if name in known:
            return f"{key}: {name} doesn't belong here; check its section and indentation"
        if holds_secrets and error["input"] == {}:  # within braces, the rest of a password after its comma
            return (
                f"{key.removesuffix(steps[-1])}: a key has no value; a value with a comma should be in quotes"
            )
        hint = "".join(f"; did you mean {close}?" for close in get_close_matches(name, known, n=1))
        return f"{key}: unknown key{hint}"
    if error["type"] == "value_error":  # a settings class's own check, which starts with the field's name
        return f"{key}.{error['ctx']['error']}".removeprefix(".")
    problem = _PLAIN_WORDS.get(error["type"], error["msg"].removeprefix("Input "))
    quotable = isinstance(error["input"], str) and not (holds_secrets or _may_hold_secret(error["input"]))
    return f"{key}: {problem}" + (f" (found {error['input']!r})" if quotable else "")


def _matches(pattern: str, source: str) -> bool:
    """Whether the pattern is the source's name or its last parts, as written or with wildcards."""
    name = "/" + source.replace("\\", "/")
    tail = "/" + pattern.replace("\\", "/").removeprefix("./").lstrip("/")
    has_wildcards = "*" in tail or "?" in tail or "[" in tail
    return name.endswith(tail) or (has_wildcards and fnmatchcase(name, "*" + tail))
