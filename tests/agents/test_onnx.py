import numpy as np
import onnx
import pytest
from helpers import confining, python_run
from onnx import TensorProto, helper, numpy_helper

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents.networks.onnx_loading import runtime_words
from fivecrowns_env.agents.outside.faults import BotFault, FaultKind
from fivecrowns_env.eval import run_league, run_tournament

SHORT = {"rules": {"rounds": [3, 4], "max_turns": 5}, "deals": 4, "workers": 1}


def linear(path, size=448, actions=68, encoding="raw-v1", rows="n", name="observation", seed=0):
    """One layer, written with ONNX's own helpers."""
    weights = np.random.default_rng(seed).normal(size=(size, actions)).astype(np.float32)
    graph = helper.make_graph(
        [helper.make_node("MatMul", [name, "weights"], ["logits"])],
        "linear",
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [rows, size])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, [rows, actions])],
        [numpy_helper.from_array(weights, "weights")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {"encoding": encoding} if encoding else {})
    path.parent.mkdir(exist_ok=True)
    onnx.save(model, path)
    return weights


def test_it_plays_the_highest_legal_logit_without_torch(tmp_path):
    weights, game = linear(path := tmp_path / "a,b=c" / "model.onnx"), fc.Game({"rounds": [7]})
    agent = make_agent(path)
    while not game.over:
        logits = fc.observe(view := game.view(), "raw-v1") @ weights
        assert agent.act(view) == max(view.legal_actions, key=logits.__getitem__)
        game.apply(agent.act(view))
    python_run(
        "import sys; sys.modules['torch'] = None; import fivecrowns_env as fc;"
        "from fivecrowns_env.agents import make_agent;"
        f"make_agent({str(path)!r}).act(fc.Game().view())"
    )


def test_it_has_an_identity_and_is_guarded(tmp_path):
    def row(**changes):
        results = run_tournament(agents={"net": str(path), "greedy": "greedy"}, **SHORT | changes)
        return next(each for each in results["agents"] if each["name"] == "net")

    linear(path := tmp_path / "a,b" / "net.onnx")
    first = row(out=tmp_path / "out")
    linear(path, seed=1)
    assert (first["faults"], first["games"]) == (0, 8)
    assert row(out=tmp_path / "out")["identity"] != first["identity"]
    with pytest.raises(fc.AgentError, match="declaring needs 134"):
        row(rules={"rounds": [3], "declare": "manual"})


@confining
def test_it_plays_confined_alone_or_in_a_folder(tmp_path):
    linear(tmp_path / "bots" / "ann.onnx"), linear(tmp_path / "bots" / "bo" / "model.onnx")
    results = run_league(tmp_path / "bots", tmp_path / "out", **SHORT)
    assert sorted((a["name"], a["faults"]) for a in results["agents"]) == [
        ("ann.onnx", 0),
        ("bo", 0),
    ]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"encoding": None}, "metadata 'encoding'"),
        ({"encoding": "raw-v9"}, "not 'raw-v9'"),
        ({"encoding": "history-v1", "size": 475}, r"type tensor\(float\), but history-v1"),
        ({"size": 400}, r"shape \['any', 400\]"),
        ({"rows": 1}, r"shape \[1, 448\]"),
        ({"actions": 66}, r"logits of shape \(1, 66\)"),
        ({"name": "x"}, "the one input 'observation'"),
    ],
)
def test_a_wrong_model_is_refused_by_name(tmp_path, changes, cause):
    linear(tmp_path / "model.onnx", **changes)
    with pytest.raises(fc.AgentError, match=cause):
        make_agent(tmp_path / "model.onnx")


def edited(path, edit):
    """Write the linear model, and then let `edit` change it."""
    linear(path)
    model = onnx.load(path)
    edit(model)
    onnx.save(model, path)
    return path


def add_noise(model, output="logits"):
    model.graph.node[0].output[0] = "plain"
    model.graph.node.append(helper.make_node("RandomUniformLike", ["plain"], ["noise"]))
    model.graph.node.append(helper.make_node("Add", ["plain", "noise"], [output]))


def add_state(model, shape=("n", 3), next_state="state"):
    model.graph.input.append(helper.make_tensor_value_info("state", TensorProto.FLOAT, shape))
    model.graph.output.append(helper.make_tensor_value_info("next_state", TensorProto.FLOAT, None))
    model.graph.node.append(helper.make_node("Identity", [next_state], ["next_state"]))


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda m: setattr(m, "ir_version", 99), "too new: it has IR version 99, and onnxruntime"),
        (lambda m: setattr(m.opset_import[0], "version", 99), "too new: it has opset 99"),
        (lambda m: setattr(m.graph.node[0], "op_type", "Frob"), "uses the operator Frob, which"),
        (lambda m: setattr(m.graph.initializer[0], "raw_data", b"1234"), r"\d: Initializer 'w"),
        (lambda m: m.metadata_props.add(key="temperature", value="hot"), "metadata.* not 'hot'"),
        (add_noise, "random numbers of its own, with RandomUniformLike.*temperature=1"),
        (lambda m: add_state(m, shape=("n", "any")), r"state of type .* shape \['any', 'any'\]"),
        (lambda m: add_state(m, shape=("n", 10**9)), "1 to 65,536 columns"),
        (lambda m: add_state(m, next_state="logits"), r"next_state of shape \(1, 68\)"),
    ],
)
def test_a_model_that_cannot_play_gets_its_own_cause(tmp_path, edit, cause):
    with pytest.raises(fc.AgentError, match=cause):
        make_agent(edited(tmp_path / "model.onnx", edit))


def test_random_numbers_that_feed_only_another_output_do_no_harm(tmp_path):
    def add_sampled_output(model):
        add_noise(model, output="sampled")
        model.graph.node.append(helper.make_node("Identity", ["plain"], ["logits"]))
        model.graph.output.append(helper.make_tensor_value_info("sampled", TensorProto.FLOAT, None))

    agent, view = make_agent(edited(tmp_path / "a.onnx", add_sampled_output)), fc.Game().view()
    logits = fc.observe(view, "raw-v1") @ linear(tmp_path / "b.onnx")
    assert agent.act(view) == max(view.legal_actions, key=logits.__getitem__)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"PK\x03\x04 weights", "a zip, as torch.save writes"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (b"\x02" + bytes(7) + b'{"', "a safetensors file"),
        (b"\x08\x08\x3a\xff\x7f", "damaged or cut short"),
    ],
)
def test_a_file_of_another_kind_is_named(tmp_path, content, cause):
    (tmp_path / "model.onnx").write_bytes(content)
    with pytest.raises(fc.AgentError, match=cause):
        make_agent(tmp_path / "model.onnx")


def test_a_long_cause_is_cut_between_words():
    said = "[ONNXRuntimeError] : 1 : FAIL : /src/a.h:91 void onnxruntime::Helper(int&, bool) "
    words = runtime_words(Exception(said + "unreadable " * 99))
    assert set(words.split()) == {"unreadable", "..."}
    assert set(BotFault(FaultKind.CRASH, "unreadable " * 99).detail.split()) == set(words.split())


def test_a_damaged_file_is_refused_before_any_game(tmp_path):
    (tmp_path / "model.onnx").write_text("weights")
    with pytest.raises(fc.AgentError, match="is not an ONNX model"):
        run_tournament(agents=[tmp_path / "model.onnx", "greedy"], **SHORT)


@pytest.mark.parametrize(("users_choice", "expected"), [(None, "1"), ("0", "0")])
def test_telemetry_is_off_unless_the_user_chose(tmp_path, monkeypatch, users_choice, expected):
    """A stand-in for ONNX Runtime notes the variable as it loads."""
    linear(model := tmp_path / "model.onnx")
    (tmp_path / "onnxruntime.py").write_text(
        f"import os\nraise SystemExit(os.environ.get('ORT_DISABLE_TELEMETRY') != {expected!r})\n"
    )
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    if users_choice is not None:
        monkeypatch.setenv("ORT_DISABLE_TELEMETRY", users_choice)
    python_run(
        f"import sys; sys.path.insert(0, {str(tmp_path)!r});"
        f"from fivecrowns_env.agents import make_agent; make_agent({str(model)!r}); sys.exit(2)"
    )
