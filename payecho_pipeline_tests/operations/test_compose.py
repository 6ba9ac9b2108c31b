from pathlib import Path

import yaml

from payecho_pipeline.stack import hindsight

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]


def test_the_containers_hindsight_is_set_up_like_the_embedded_one():
    given = SERVICES["hindsight"]["environment"]
    wanted = {name: value for name, value in hindsight.OPTIONS.items() if name != "HOST"}
    assert {name: str(given[f"HINDSIGHT_API_{name}"]) for name in wanted} == wanted
    assert all(requirement in (ROOT / "Dockerfile").read_text() for requirement in hindsight.REQUIREMENTS)


def test_other_machines_reach_only_the_proxy():
    ports = [(name, port) for name, service in SERVICES.items() for port in service.get("ports", ())]
    assert {name for name, port in ports if not port.startswith("127.0.0.1:")} == {"proxy"}
