"""What Amazon's and Elastic's services do otherwise than a plain engine, each shown by a proxy."""

import base64
import re

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tests.support.certificates import Authority
from tests.support.faults import (
    IMPATIENT,
    add_log,
    assert_recovers,
    engine_proxy,
    set_up,
    sync_words,
    use_every_command,
)
from tests.support.http_proxy import Reply

KEY = Credentials("AKIDEXAMPLE", "s3cr3t/key+", "s3cr3t-session")
VARIABLES = dict(
    zip(
        ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"],
        KEY.get_frozen_credentials(),
        strict=False,
    )
)


def test_amazons_compatibility_mode_is_taken_for_opensearch(project):
    root = {"version": {"number": "7.10.2"}, "tagline": "The OpenSearch Project: https://opensearch.org/"}
    set_up(project).sync()
    with engine_proxy(project) as proxy:
        proxy.handler = lambda request: Reply.of(200, root) if request.path == "/" else proxy.forward(request)
        project.run("verify", code=0 if project.engine.is_opensearch else 1)
    paths = {request.path.split("/")[-1] for request in proxy.requests}
    assert "point_in_time" in paths and "_pit" not in paths


def test_a_domain_with_standby_keeps_its_own_rule_for_replicas(project):
    reason = (
        "Validation Failed: 1: expected max cap on auto expand to be a multiple of total awareness attributes"
    )
    with engine_proxy(set_up(project)) as proxy:
        refusal = Reply.error(400, "illegal_argument_exception", reason)
        proxy.handler = lambda request: refusal if b"auto_expand" in request.body else proxy.forward(request)
        use_every_command(project)


def is_signed(request, key):
    """By Amazon's own library, from the request as it arrived."""
    headers = {name.lower(): text for name, text in request.headers.items()}
    claim = re.fullmatch(
        r"AWS4-HMAC-SHA256 Credential=(.*?)/.*SignedHeaders=(.*), *Signature=(.*)", headers["authorization"]
    )
    signed = {name: headers.get(name, "not sent") for name in claim[2].split(";")}
    same = AWSRequest(
        request.method, f"http://{headers['host']}{request.path}", signed, request.body, request.parameters
    )
    same.context["timestamp"] = headers["x-amz-date"]
    signer = SigV4Auth(key, "es", "eu-west-1")
    signature = signer.signature(signer.string_to_sign(same, signer.canonical_request(same)), same)
    return (claim[1], claim[3], signed.get("x-amz-security-token")) == (key.access_key, signature, key.token)


@pytest.mark.parametrize("login", ["variables", "file"])
def test_every_request_is_signed_for_amazon(project, login):
    settings, key = {"url": project.engine.url, "aws_region": "eu-west-1"}, KEY
    project.env |= VARIABLES
    if login == "file":
        key = Credentials("AKIDOTHER", "s3cr3t-other")
        settings |= {"user": key.access_key, "password_file": str(project.write("key", key.secret_key))}
    with engine_proxy(set_up(project, elasticsearch=settings)) as proxy:
        refusal = Reply.of(403, {"message": f"The signature does not match; token: {KEY.token}"})
        proxy.handler = lambda request: proxy.forward(request) if is_signed(request, key) else refusal
        use_every_command(project)
        add_log(project, 8000)  # a body of over a megabyte
        project.sync()
        assert all(is_signed(request, key) for request in proxy.requests)
        if login == "variables":
            output = project.run("check", code=1, env={"AWS_SECRET_ACCESS_KEY": "wrong"}).stderr
            assert "does not match" in output and "aws_region" in output and "s3cr3t" not in output
            assert (
                "beside an API key" in project.run("verify", code=2, env={"TAGSYNC_ES_API_KEY": "k"}).stderr
            )
            assert "no access key" in project.run("verify", code=2, env={"AWS_ACCESS_KEY_ID": None}).stderr


@pytest.mark.parametrize("shape", ["localhost:{port}$abc123$def", "localhost$abc123:{port}"])
def test_a_cloud_id_names_the_engine(project, tmp_path, shape):
    authority = Authority(tmp_path)
    with engine_proxy(project, authority.server_context("DNS:abc123.localhost")) as proxy:
        cloud_id = "shop:" + base64.b64encode(shape.format(port=proxy.server_address[1]).encode()).decode()
        project.env["TAGSYNC_ES_URL"] = None
        assert_recovers(set_up(project, elasticsearch={"cloud_id": cloud_id, "ca_file": str(authority.ca)}))


@pytest.mark.parametrize(
    "settings, complaint",
    [
        ({"cloud_id": "shop:bm90aGluZw=="}, "not a Cloud ID"),
        ({"cloud_id": "shop:"}, "not a Cloud ID"),
        ({"cloud_id": "shop:YSRi", "url": "http://127.0.0.1"}, "either url or cloud_id"),
        ({"aws_region": "Ireland"}, "such as eu-west-1"),
    ],
)
def test_a_mistake_in_these_settings_is_named(project, settings, complaint):
    assert complaint in set_up(project, elasticsearch=settings).run("preview", code=2).stderr


@pytest.fixture
def streams(project):
    """A name that has a template like Elasticsearch's own logs-*-*."""
    if project.engine.version["number"].startswith("7."):
        pytest.skip("the smallest build of Elasticsearch 7 has no data streams")
    prefix = project.name
    template = {"index_patterns": [f"{prefix}-*-*"], "data_stream": {}, "priority": 100}
    project.engine.call("PUT", f"_index_template/{prefix}", template)
    yield prefix
    project.engine.call("DELETE", f"_index_template/{prefix}")


def test_names_beside_a_template_for_data_streams(make_project, streams):
    use_every_command(set_up(make_project(name=f"{streams}-web")))
    project = set_up(make_project(name=f"{streams}-web-live"))
    for words in (["check"], sync_words(project)):
        output = project.run(*words, code=1).stderr
        assert "data streams only" in output and "choose a `name`" in output


def test_a_control_index_that_cannot_be_created_says_why(project):
    with engine_proxy(set_up(project)) as proxy:
        refusal = Reply.error(400, "validation_exception", "this action would add [2] shards")
        proxy.handler = lambda r: refusal if r.method == "PUT" and ".control" in r.path else proxy.forward(r)
        assert "would add [2] shards" in project.run(*sync_words(project), code=1).stderr


@pytest.mark.plain
@pytest.mark.parametrize("status", [200, 400, 502])
def test_a_huge_answer_to_a_write_takes_no_memory(project, status):
    huge = Reply(status, b'{"errors":true,"error":{"reason":"' + b"x" * (150 << 20) + b'"}}')
    with engine_proxy(set_up(project)) as proxy:
        proxy.handler = lambda request: huge if request.path.endswith("/_bulk") else proxy.forward(request)
        limited = f"{project.binary} sync & pid=$!; while grep VmHWM /proc/$pid/status; do sleep .01; done; wait $pid"
        peaks = project.run("-c", limited, program="sh", env=IMPATIENT, code=1).stdout
    assert int(re.findall(r"\d+", peaks)[-1]) < 100_000  # kB
    assert_recovers(project)
