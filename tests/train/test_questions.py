import json
import socket

import pytest

from ipcqa_train.questions import llm
from ipcqa_train.questions.table import read_table

KEY = "sk-test-0123456789"
PROPOSED = {
    "rose": ["red petals", "sharp thorns", "looks like roses", "=cmd|red"],
    "fern": ["Red petals.", "green fronds", "thorns, sharp", "a fern-like outline", "black petals"],
}
JSON = {"Content-Type": "application/json"}


def completion(content, finish_reason="stop", refusal=None):
    message = {"role": "assistant", "content": content, "refusal": refusal}
    return (
        200,
        JSON,
        json.dumps({"choices": [{"index": 0, "finish_reason": finish_reason, "message": message}]}).encode(),
    )


def failure(status, message, **details):
    return status, JSON | {"Retry-After-Ms": "1"}, json.dumps({"error": {"message": message, **details}}).encode()


FAULTS = {
    "rate limit": failure(429, "slow down"),
    "500": failure(500, f"broke on {KEY}"),
    "refused": completion(None, refusal="I would rather not"),
    "cut off": completion('{"1": "yes"', finish_reason="length"),
    "not valid JSON": completion("Sure! Here you go"),
    "no yes, sometimes or no": completion('{"1": "yes"}'),
    "no message": (200, JSON, b"{}"),
}


class Server:
    """Answers well, except where `fault(request number)` gives a reply."""

    def __init__(self):
        self.bodies, self.fault = [], lambda number: None
        self.models = failure(404, "no list")

    def __call__(self, request):
        if request.path == "/models":
            return self.models
        self.bodies.append(body := json.loads(request.body))
        fields = json.loads(body["messages"][-1]["content"])
        if reply := self.fault(len(self.bodies)):
            return reply
        if "traits" not in fields:
            return completion(json.dumps({"traits": PROPOSED[fields["class"]]}))
        own = PROPOSED[fields["class"]]
        return completion(json.dumps({key: "yes" if trait in own else "no" for key, trait in fields["traits"].items()}))


@pytest.fixture
def model(stand_in, monkeypatch, tmp_path):
    server = Server()
    monkeypatch.setenv("OPENAI_BASE_URL", stand_in(server))
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("IPCQA_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(llm, "TRANSPORT_RETRIES", 1)
    return server


@pytest.fixture
def questions(ipcqa, model, tmp_path):
    for name in PROPOSED:
        (tmp_path / "photos" / name).mkdir(parents=True)
    return lambda *arguments: ipcqa("questions", tmp_path / "photos", "--out", tmp_path / "table.csv", *arguments)


def test_writes_a_table_without_duplicates_or_class_names(questions, model, tmp_path):
    status, _, messages = questions("--about", "garden plants")
    table = read_table(tmp_path / "table.csv")
    assert status == 0 and messages.startswith("At most 4 requests") and len(model.bodies) == 4
    assert table.questions == ["=cmd|red", "black petals", "green fronds", "Red petals", "sharp thorns"]
    assert (table.answers["rose"]["sharp thorns"], table.answers["fern"]["sharp thorns"]) == ("yes", "no")
    assert all(body["response_format"]["json_schema"]["strict"] for body in model.bodies)
    assert all(isinstance(message["content"], str) for body in model.bodies for message in body["messages"])
    assert "--force" in questions()[2] and len(model.bodies) == 4


@pytest.mark.parametrize("cause", FAULTS)
def test_a_passing_fault_is_retried(questions, model, tmp_path, cause):
    model.fault = lambda number: number == 3 and FAULTS[cause]
    assert questions()[0] == 0 and len(model.bodies) == 5
    assert read_table(tmp_path / "table.csv").answers["fern"]["green fronds"] == "yes"


@pytest.mark.parametrize("cause", FAULTS)
def test_a_lasting_fault_is_reported_and_nothing_is_paid_twice(questions, model, tmp_path, cause):
    model.fault = lambda number: number > 3 and FAULTS[cause]
    status, _, messages = questions()
    assert status == 1 and cause in messages and KEY not in messages and not (tmp_path / "table.csv").exists()
    model.fault, before = lambda number: None, len(model.bodies)
    assert questions()[0] == 0 and len(model.bodies) == before + 1
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_a_bad_key_costs_one_request_and_is_not_shown(questions, model):
    model.fault = lambda number: failure(401, f"Incorrect API key provided: {KEY}")
    status, output, messages = questions()
    assert status == 1 and "OPENAI_API_KEY" in messages and KEY not in output + messages and len(model.bodies) == 1


def test_a_users_own_traits_are_only_labelled(questions, model, tmp_path):
    (tmp_path / "traits.txt").write_text("\ufeffred petals\r\n\r\n RED PETALS \r\ngreen fronds\r\n")
    assert questions("--traits", tmp_path / "traits.txt", "--llm", "small")[0] == 0
    assert read_table(tmp_path / "table.csv").questions == ["green fronds", "red petals"]
    assert [body["model"] for body in model.bodies] == ["small", "small"]


@pytest.fixture
def labelling(questions, tmp_path):
    (tmp_path / "traits.txt").write_text("red petals")
    return lambda: questions("--traits", tmp_path / "traits.txt", "--llm", "small")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (failure(429, "Check your plan", type="insufficient_quota"), "no credit"),
        (failure(429, "Raise it", code="project_spend_limit_exceeded"), "spending limit"),
        (failure(402, "Insufficient balance"), "no credit"),
        (failure(403, f"Country not supported for {KEY} or sk-te***6789"), "Country not supported"),
    ],
)
def test_a_refusal_that_will_not_pass_is_named_and_not_retried(labelling, model, reply, cause):
    model.fault = lambda number: reply
    status, _, messages = labelling()
    assert status == 1 and cause in messages and len(model.bodies) == 1
    assert not any(text in messages for text in ("OPENAI_API_KEY", "rate limit", "6789"))


@pytest.mark.parametrize("status", [400, 404])
def test_a_server_without_the_model_is_asked_for_those_it_has(labelling, model, status):
    model.fault = lambda number: failure(status, "no such model")
    for unusable in (model.models, (200, {}, b"<html>"), (200, JSON, b"{}"), (200, JSON, b"[1]")):
        model.models = unusable
        assert "no such model\nNo table" in labelling()[2]
    model.models = (200, JSON, json.dumps({"data": [{"id": "huge"}, {"id": "small-2"}]}).encode())
    assert "one that it has: small-2, huge." in labelling()[2]


def test_a_time_out_is_not_called_unreachable(labelling, monkeypatch):
    monkeypatch.setattr(llm, "REPLY_SECONDS", 0.05)
    monkeypatch.setattr(llm, "TRANSPORT_RETRIES", 0)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{silent.getsockname()[1]}")
        assert "timed out" in labelling()[2]


def test_a_server_that_ignores_the_schema_finds_the_shape_in_the_prompt(questions, model):
    model.fault = lambda number: number == 1 and completion('```json\n{"traits": ["red petals"]}\n```\n')
    assert questions()[0] == 0 and len(model.bodies) == 4
    tasks = [json.loads(body["messages"][-1]["content"])["task"] for body in model.bodies]
    assert '{"traits": [' in tasks[0] and '{"1": ' in tasks[-1]
