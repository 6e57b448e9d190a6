"""Real input through `memspace serve`, with the real local model."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.outside_data import outside_data
from tests.support.server import Server, wait_for


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("main-job") / "data") as running:
        yield running


def settled(server, space, count):
    def finished():
        artifacts = server.ok("GET", f"{space}/artifacts")["items"]
        return len(artifacts) == count and all(a["last_sync"] for a in artifacts) and artifacts

    return wait_for(finished, "the syncs", seconds=400)


def test_a_paper_and_the_kev_catalogue_become_answers(server):
    paper = outside_data("formats") / "uns_multi-column-2p.pdf"
    catalogue = outside_data("kev") / "kev-2025-08-25.json"
    space_id = server.create_space()
    space, key = f"/memory_spaces/{space_id}", "node-outputs/local/kev.json"
    node = {"bot_id": "security", "node_id": "kev"}

    for target, file in ((f"uploads/{space_id}/paper.pdf", paper), (key, catalogue)):
        server.s3.put_object(Bucket=server.bucket, Key=target, Body=file.read_bytes())
    server.complete_node(
        **node, execution_id="e1", output_ref={"bucket": server.bucket, "key": key}
    )
    body = {"name": "KEV", "origin": "NODE_RESULT", "source": node}
    wait_for(lambda: server.call("POST", f"{space}/artifacts", body)[0] == 201, "the output")
    kev, pdf = settled(server, space, 2)

    def ask(question):
        return server.ok("POST", f"{space}/query", {"query": question, "top_k": 5})["results"]

    assert (kev["last_sync"]["added"], pdf["sync_status"]) == (1404, "synced")
    for question in (
        "Is there a Log4j bug that lets an attacker run code remotely?",
        "what is the log4j vulnerability",
        "Are we exposed to that Java logging library hole, Log4j?",
    ):
        assert "CVE-2021-44228" in [hit["primary_key"] for hit in ask(question)], question
    best = ask("Which actor played the villain Sauron?")[0]
    assert (best["artifact_name"], best["locator"]["page"]) == ("paper.pdf", 1)
    assert "Sala Baker" in best["text"]


@pytest.mark.skipif(not shutil.which("curl"), reason="the emitter needs curl")
def test_the_cron_emitter_feeds_an_artifact(server, tmp_path):
    space = f"/memory_spaces/{server.create_space()}"
    strategy = {"strategy_type": "keyword", "records_path": "Reservations[].Instances[]"}
    body = {"name": "EC2", "origin": "NODE_RESULT", "embedding_strategy": strategy}
    artifact = server.ok("POST", f"{space}/artifacts", body)["artifact_id"]
    answer = {"Reservations": [{"Instances": [{"InstanceId": "i-1", "Note": "100% \\ busy"}]}]}
    (tmp_path / "answer.json").write_text(json.dumps(answer))
    (tmp_path / "aws").write_text(f"#!/bin/sh\ncat '{tmp_path}/answer.json'\n")
    (tmp_path / "aws").chmod(0o755)
    environment = {
        "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}",
        "MEMSPACE_TOKEN": server.token,
        "ARTIFACT_URL": f"{server.url}{space}/artifacts/{artifact}",
    }

    script = Path(__file__).parents[2] / "events" / "emitters" / "cron.sh"
    subprocess.run([script, "eu-west-1"], env=environment, check=True, capture_output=True)

    settled(server, space, 1)
    question = {"artifact_id": artifact, "filters": {"region": "eu-west-1"}}
    (item,) = server.ok("POST", f"{space}/records/query", question)["items"]
    assert item["record"] == answer["Reservations"][0]["Instances"][0]
