"""The deployment files agree with the service. deploy/test_validators.py checks their form."""

import re
import runpy
import tomllib
from pathlib import Path

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from app.settings import Settings
from model.catalog import SHIPPED, find_checkpoints, read_manifest

ROOT = Path(__file__).parents[1]
PATTERNS = ("Dockerfile", "docker-compose.yml", "deploy/**/*.yml", "k8s/**/*.yaml", "docs/deployment.md")
EVERYTHING = "\n".join(file.read_text() for pattern in PATTERNS for file in ROOT.glob(pattern))


def read_yaml(name):
    return yaml.safe_load((ROOT / name).read_text())


POD = read_yaml("k8s/base/deployment.yaml")["spec"]["template"]["spec"]
COMPOSED = read_yaml("docker-compose.yml")["services"]["ctvae"]


def pod_variables(file):
    (container,) = read_yaml(file)["spec"]["template"]["spec"]["containers"]
    return {variable["name"]: variable.get("value", "a-secret") for variable in container["env"]}


def test_every_setting_that_is_named_exists():
    known = {f"CTVAE_{field.upper()}" for field in Settings.model_fields} | {"CTVAE_BASE_MODELS"}
    assert {"CTVAE_REDIS_URL"} <= set(re.findall(r"CTVAE_[A-Z_]+", EVERYTHING)) <= known


def test_every_metric_and_label_that_is_named_is_served(service):
    service.rewrite("Fine.")
    families = text_string_to_metric_families(service.client.get("/metrics").text)
    labels = {sample.name: sample.labels.keys() for family in families for sample in family.samples}
    selectors = re.findall(r"\b(ctvae_[a-z_]+)(?:\{(.*?)\})?", EVERYTHING)
    assert selectors
    for name, matchers in selectors:
        assert set(re.findall(r"(\w+)[=!]", matchers)) - {"namespace", "pod"} <= labels[name], name


@pytest.mark.parametrize("probe", ["startupProbe", "readinessProbe", "livenessProbe"])
def test_the_probes_are_routes(service, probe):
    assert service.client.get(POD["containers"][0][probe]["httpGet"]["path"]).status_code == 200


@pytest.mark.parametrize(
    ("variables", "grace"),
    [
        (COMPOSED["environment"], int(COMPOSED["stop_grace_period"].removesuffix("s"))),
        (
            pod_variables("k8s/base/deployment.yaml") | pod_variables("k8s/gpu/deployment.yaml"),
            POD["terminationGracePeriodSeconds"],
        ),
    ],
    ids=["compose", "k8s"],
)
def test_the_settings_are_valid_and_leave_time_to_drain(monkeypatch, variables, grace):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    settings = Settings()
    assert settings.drain_seconds + settings.timeout_ms / 1000 < grace


def test_kubernetes_does_not_overwrite_the_port_setting():
    assert POD["enableServiceLinks"] is False


def test_the_image_is_given_every_package_of_the_wheel():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = [*project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"], project["project"]["readme"]]
    assert {f"!{name}" for name in needed} <= set((ROOT / ".dockerignore").read_text().splitlines())


def test_the_image_is_given_every_base_model():
    baked = runpy.run_path(str(ROOT / "deploy/fetch_base_models.py"))["base_models"](SHIPPED)
    for located in find_checkpoints().values():
        shape = read_manifest(located.folder).architecture
        assert {shape.scorer_base, shape.embedder_base, shape.editor_base, shape.critic_base} - {None} <= set(baked)
