import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cartsfit.errors import InputError
from cartsfit.spec.loading import load_spec
from cartsfit.spec.text import parse_yaml

LEAST = "model: tcm\ndata: {path: trials.csv}\n"


@pytest.fixture
def load(tmp_path):
    def load(text, *overrides):
        (tmp_path / "study.yaml").write_bytes(text.encode())
        return load_spec(tmp_path / "study.yaml", overrides)

    return load


def test_defaults_and_paths(load, tmp_path):
    spec = load(LEAST)
    assert (spec.data.path, spec.output) == (tmp_path / "trials.csv", tmp_path / "results" / "study")
    assert (spec.sampler.chains, spec.sampler.iterations, spec.sampler.burn_in) == (96, 2500, 500)
    assert load(LEAST, "model=Mine.py").model == str(tmp_path / "Mine.py")
    assert load(LEAST, "output=../out").output == tmp_path.parent / "out"
    assert pickle.loads(pickle.dumps(spec)) == spec


def test_values_stay_as_written(load):
    spec = load(
        "model: tcm\nslurm: {time: 1:30:00}\ndata: {path: t, exclude: {participant: [007, no, 1.10]}}"
    )
    assert spec.slurm.time == "1:30:00"
    assert spec.data.exclude == {"participant": ("007", "no", "1.10")}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + LEAST.replace("\n", "\r\n"),
        "---\n" + LEAST + "options:\nparameters:\nsampler:\n  # seed: 2\n",
        LEAST.replace("tcm", "TCM").replace(" ", "\xa0"),
        "model: tcm\ndata:\n  <<: {path: other.csv, rt_unit: S}\n  path: trials.csv\n",
        '{"model": "tcm", "data": {"path": "trials.csv"}, "pooling": null}',
    ],
)
def test_ordinary_spellings_give_the_same_spec(load, text):
    assert load(text).model_dump() == load(LEAST).model_dump()


def test_overrides(load):
    spec = load(
        LEAST + "parameters: {kappa: {fixed: 0}}",
        "sampler.iterations=20000",
        "parameters.kappa=null",
        "parameters.tau.mu=normal(-2, 1)",
        "data.exclude.participant=[007, s2]",
        "data.path={participant}.csv",
        "options.formula=old ~ a: b #1",
    )
    assert spec.sampler.max_iterations == 20000
    assert {name: str(each.mu) for name, each in spec.parameters.items()} == {"tau": "normal(-2, 1)"}
    assert spec.data.exclude == {"participant": ("007", "s2")}
    assert spec.data.path.name == "{participant}.csv"
    assert spec.options == {"formula": "old ~ a: b #1"}


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("sampler: {chain: 4}", "unknown key 'sampler.chain' (did you mean 'chains'?)"),
        ("Pooling: none", "did you mean 'pooling'"),
        ("seed: 3", "did you mean 'sampler.seed'"),
        ("path: x.csv", "did you mean 'data.path'"),
        ("deadline: 2.5", "(known: model, pooling"),
        ("deadline: 2.5", "go under 'options'"),
        ("parameters: {t0: {fixed: 300}}", "write 0.3"),
        ("sampler: {seed:3}", "a space must follow the colon"),
        ("model: regression", "line 3: duplicate key 'model'"),
        ("sampler:\n  seed: 1\n  seed: 2", "line 5: duplicate key 'sampler.seed'"),
        ("sampler:\n\tseed: 1", "spaces, not tabs"),
        ("sampler: {chains: many}", "sampler.chains: should be a whole number, not 'many'"),
        ("sampler: {chains: 5000}", "4096"),
        ("sampler: {chains: 6}", "at least 8"),
        ("sampler: {iterations: 400}", "includes 'burn_in' (500)"),
        ("sampler: {iterations: 2000000}", "1000000"),
        ("sampler: {chains: 1000, thin: 1}", "9,500,000 stored draws a person is over the limit"),
        ("sampler: {keep_last: 2001}", "exceeds the 2000"),
        ("sampler: {keep_last: 5, thin: 6}", "leaves nothing"),
        ("parameters: {kappa: 0}", "{fixed: 0}"),
        ("parameters: {kappa: {fixed: }}", "parameters.kappa: give a value"),
        ("parameters: {kappa: {fixed: nan}}", "finite"),
        ("parameters: {tau: {mu: normal(0, 1)}}", "put quotes around 'parameters.tau.mu'"),
        ("parameters: {tau: {fixed: 1, sigma: half_normal(1)}}", "takes no 'sigma'"),
        ("parameters: {tau: {variance: half_normal(1), sigma: half_normal(1)}}", "not both"),
        ('slurm: {account: "a\\nb"}', "one line"),
        ("options: &o {again: *o}", "refers to itself"),
    ],
)
def test_mistakes_are_named(load, more, message):
    with pytest.raises(InputError, match=r"study\.yaml") as caught:
        load(LEAST + more)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("text", "override", "message"),
    [
        ("", "model=tcm", "at least the keys"),
        ("model: tcm", "data.rt_unit=ms", "'data.path' is required"),
        (LEAST, "data=trials.csv", "data: {path: trials.csv}"),
        (LEAST, "data.rt_min=350", "write 0.35"),
        (LEAST, "sampler.seed", "KEY=VALUE"),
        (LEAST, "model.name=tcm", "'model' holds a value"),
    ],
)
def test_bad_overrides_and_missing_keys(load, text, override, message):
    with pytest.raises(InputError) as caught:
        load(text, override)
    assert message in str(caught.value)


@given(st.text("ab:{}[],&*<\"'#-? \n\t!|", max_size=30))
def test_any_text_gives_strings_or_a_message(text):
    def only_strings(value):
        inner = value.values() if isinstance(value, dict) else value
        return value is None or isinstance(value, str) or all(map(only_strings, inner))

    try:
        assert only_strings(parse_yaml(text))
    except InputError as error:
        assert str(error)


@pytest.mark.parametrize("value", ["!practice", "! practice", "!(trial > 1)", "{a: !b}"])
def test_yaml_tags_are_refused(tmp_path, value):
    path = tmp_path / "spec.yaml"
    path.write_text(f"model: tcm\ndata:\n  path: t.csv\n  score_where: {value}\n")
    with pytest.raises(InputError, match=r"line 4.*put quotes around"):
        load_spec(path)
    path.write_text(
        f"model: tcm\ndata:\n  path: t.csv\n  score_where: a & {value[:10]}\n".replace(": !b", "")
    )
    assert load_spec(path).data.score_where.startswith("a & ")
