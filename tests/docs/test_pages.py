"""What can be checked of the manual without a stack."""

import json
import re
from urllib.parse import unquote, urlsplit

import pytest
import yaml

from ota_core import Rejected
from ota_core.crypto.algorithms import algorithm_named
from ota_core.keys.pairs import ExportableKey
from pqota.scenario.loading import load
from support.manual import CHECKOUT, PAGES, anchors, blocks, code_spans, links, whole_scenario
from support.manual_ledger import BLOCKS, LEDGER, Covered
from support.usage import PQOTA_TREE, commands_in, parse
from vehicle_client.board.settings import AgentSettings


def written_in(language):
    return [block for block in blocks() if block.language == language]


def test_each_block_is_run_or_accounted_for():
    advice = "see tests/support/manual_ledger.py"
    assert [entry for entry in LEDGER if len(entry.matches()) != 1] == [], advice
    entered = [str(block) for entry in LEDGER for block in entry.matches()]
    assert sorted(entered) == sorted(map(str, BLOCKS)), advice
    tests = {entry.test for entry in LEDGER if isinstance(entry, Covered)}
    assert [test for test in tests if not (CHECKOUT / test).is_file()] == []


@pytest.mark.parametrize("block", written_in("sh"), ids=str)
def test_commands_parse(block):
    for words in commands_in(block.text.replace("docker compose run --rm runner", "pqota")):
        program = words[0].rpartition("/")[2]
        if program in ("pqota", "pqota-vehicle"):
            parse([program, *words[1:]])


@pytest.mark.parametrize("page", PAGES)
def test_commands_named_in_the_text_exist_with_their_options(page):
    for span in code_spans(page):
        if not span.startswith("pqota "):
            continue
        command, words = PQOTA_TREE, span.split()[1:]
        while hasattr(command, "commands") and words and words[0][0].isalpha():
            assert words[0] in command.commands, span
            command = command.commands[words.pop(0)]
        options = {"--help", *(name for each in command.params for name in each.opts)}
        assert set(re.findall(r"--[a-z-]+", span)) <= options, span


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for link in links(page):
        url = urlsplit(link)
        if url.scheme:
            continue
        target = (CHECKOUT / page).parent / unquote(url.path) if url.path else CHECKOUT / page
        assert target.exists(), link
        assert not url.fragment or unquote(url.fragment) in anchors(target), link


@pytest.mark.parametrize("block", written_in("yaml"), ids=str)
def test_yaml_loads(block, tmp_path):
    if "scrape_configs" not in yaml.safe_load(block.text):  # that is Prometheus's
        (path := tmp_path / "my.yaml").write_text(whole_scenario(block))
        assert load(str(path)).scenario.steps


def test_example_files_load(tmp_path):
    for path in (CHECKOUT / "docs/examples").iterdir():
        (tmp_path / path.name).symlink_to(path)
    (tmp_path / "brake.bin").write_bytes(b"firmware")
    scenarios = [load(str(path)).scenario for path in tmp_path.glob("*.yaml")]
    assert scenarios
    assert all(scenario.steps for scenario in scenarios)


def test_settings_and_json_load(tmp_path):
    shipped = (CHECKOUT / "board/share/vehicle.toml").read_text()
    for text in (shipped, *(block.text for block in written_in("toml"))):
        (path := tmp_path / "vehicle.toml").write_text(text)
        AgentSettings.load(path)
    for block in written_in("json"):
        assert json.loads(block.text)["format"] == 1


@pytest.mark.parametrize("block", written_in("python"), ids=str)
def test_python_runs(block):
    code = compile(block.text, str(block), "exec")
    named = re.search(r'verifier\("(.+?)"', block.text)
    if not named:
        exec(code, {})
        return
    key = ExportableKey.generate(algorithm_named(named[1]))
    given = {"raw_public_key": key.public.raw, "signature": key.sign(b"firmware")}
    exec(code, given | {"message": b"firmware"})
    with pytest.raises(Rejected):
        exec(code, given | {"message": b"malware"})
