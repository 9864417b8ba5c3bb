"""Runs the deployment files through their validators, and shows that each validator refuses a broken copy.

`make check-deployment` installs the validators and runs this.
"""

import shutil
import subprocess
from functools import partial
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
KUBERNETES_VERSIONS = ("1.27", "1.37")


class RefusedError(Exception):
    pass


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RefusedError(done.stdout + done.stderr)
    return done.stdout


def dockerfile(folder):
    run(folder, "hadolint", "--no-color", "Dockerfile")


def compose(folder, *overrides):
    run(folder, "docker-compose", "--file=docker-compose.yml", *overrides, "config", "--quiet")


def kubernetes(folder, layer):
    (folder / "built.yaml").write_text(run(folder, "kustomize", "build", f"k8s/{layer}"))
    versions = [f"--kubernetes-version={version}" for version in KUBERNETES_VERSIONS]
    if warnings := run(folder, "kubernetes-validate", "--strict", "--quiet", *versions, "built.yaml"):
        raise RefusedError(warnings)  # an unknown kind or API version is only a warning


def prometheus(folder):
    run(folder, "promtool", "check", "config", "deploy/prometheus/prometheus.yml")


def alerts(folder):
    run(folder, "promtool", "test", "rules", "deploy/prometheus/alerts_test.yml")


CHECKS = {
    "dockerfile": dockerfile,
    "compose": compose,
    "compose-cuda": lambda folder: compose(folder, "--file=deploy/compose.cuda.yml"),
    "k8s-base": partial(kubernetes, layer="base"),
    "k8s-gpu": partial(kubernetes, layer="gpu"),
    "prometheus": prometheus,
    "alerts": alerts,
}


@pytest.fixture
def copy(tmp_path):
    for name in ("Dockerfile", "docker-compose.yml"):
        shutil.copy(ROOT / name, tmp_path)
    for name in ("deploy", "k8s"):
        shutil.copytree(ROOT / name, tmp_path / name)
    return tmp_path


@pytest.mark.parametrize("check", CHECKS)
def test_the_files_are_valid(copy, check):
    CHECKS[check](copy)


@pytest.mark.parametrize(
    ("check", "file", "good", "bad", "complaint"),
    [
        ("dockerfile", "Dockerfile", "python:3.11-slim-bookworm", "python:latest", "DL3007"),
        ("compose", "docker-compose.yml", "mem_limit", "memory_limit", "memory_limit"),
        ("compose-cuda", "deploy/compose.cuda.yml", "reservations", "reserved", "reserved"),
        ("k8s-base", "k8s/base/deployment.yaml", "readinessProbe", "readyProbe", "readyProbe"),
        ("k8s-base", "k8s/base/autoscaler.yaml", "autoscaling/v2", "autoscaling/v9", "autoscaling/v9"),
        ("k8s-gpu", "k8s/gpu/deployment.yaml", "\n  name: ctvae", "\n  name: other", "other"),
        ("k8s-gpu", "k8s/gpu/deployment.yaml", "tolerations", "tolerances", "tolerances"),
        ("prometheus", "deploy/prometheus/prometheus.yml", "static_configs", "statics", "statics"),
        ("prometheus", "deploy/prometheus/alerts.yml", "increase(", "growth(", "growth"),
        ("alerts", "deploy/prometheus/alerts.yml", "ready == 0", "ready < 0", "CtvaeNoWorker"),
    ],
)
def test_a_broken_file_is_refused(copy, check, file, good, bad, complaint):
    (copy / file).write_text((copy / file).read_text().replace(good, bad))
    with pytest.raises(RefusedError, match=complaint):
        CHECKS[check](copy)
