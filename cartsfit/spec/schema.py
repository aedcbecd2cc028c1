"""The keys of a spec, with their defaults and limits."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    WithJsonSchema,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import PydanticCustomError

from cartsfit.spec.priors import Prior, parse_prior

MAX_CHAINS = 4096
MAX_ITERATIONS = 1_000_000
MAX_STORED_DRAWS = 2_000_000
MAX_TERMS = 100
MAX_EFFECTS = 300
MAX_CORRELATED = 40
MAX_SIMULATED_PEOPLE = 100_000
MAX_SIMULATED_SEGMENTS = 10_000
PLAINLY_MILLISECONDS = 20  # as a value of t0
LEAST_CHAINS = {"adaptive": 8, "classic": 4}
_CORRELATED = ["own", "none", "all"]


class Section(BaseModel):
    """A block of the spec: immutable, and without unknown keys. An empty key takes its default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, raw: Any) -> Any:
        if not isinstance(raw, Mapping):
            return raw
        known = [field.alias or name for name, field in cls.model_fields.items()]
        if unknown := [key for key in raw if key not in known]:
            nested = {
                name: list(field.annotation.model_fields)
                for name, field in cls.model_fields.items()
                if isinstance(field.annotation, type) and issubclass(field.annotation, Section)
            }
            context = {"names": unknown, "known": known, "nested": nested}
            raise PydanticCustomError("unknown_keys", "unknown keys", context)
        return _without_empty(raw)


def _without_empty(raw: Any) -> Any:
    if isinstance(raw, Mapping):
        return {key: value for key, value in raw.items() if value is not None}
    return raw


def _lower(raw: Any) -> Any:
    return raw.strip().lower() if isinstance(raw, str) else raw


def _listed(raw: Any) -> Any:
    items = raw if isinstance(raw, list | tuple) else [raw]
    return ["" if item is None else item for item in items]


def _prior(raw: Any) -> Prior:
    if isinstance(raw, Prior):
        return raw
    if not isinstance(raw, str):
        raise ValueError(f'write a prior as text, such as "normal(0, 1)", not {raw!r}')
    return parse_prior(raw)


def _one_line(text: str) -> str:
    if not text.isprintable():
        raise ValueError(f"should be one line, not {text!r}")
    return text


def _correlations(raw: Any) -> str | tuple[str, ...]:
    if isinstance(raw, list | tuple) and raw and all(isinstance(name, str) for name in raw):
        return tuple(raw)
    if _lower(raw) not in _CORRELATED:
        raise ValueError(f"should be own, none, all or a list of parameters, not {raw!r}")
    return _lower(raw)


# The JSON Schemas say what a typed YAML reader, such as an editor's, sees.
_SCALAR = {"type": ["string", "number", "boolean"]}
AnyCase = BeforeValidator(_lower)
Line = Annotated[str, AfterValidator(_one_line), WithJsonSchema(_SCALAR)]
_OneOrMany = WithJsonSchema({"anyOf": [_SCALAR, {"type": "array", "items": _SCALAR}]})
Texts = Annotated[tuple[str, ...], BeforeValidator(_listed), _OneOrMany]
Lines = Annotated[tuple[Line, ...], BeforeValidator(_listed), _OneOrMany]
PriorText = Annotated[Prior, PlainValidator(_prior), PlainSerializer(str), WithJsonSchema({"type": "string"})]
FormulaText = Annotated[str, Field(coerce_numbers_to_str=True), WithJsonSchema(_SCALAR)]
Correlations = Annotated[
    str | tuple[str, ...],
    PlainValidator(_correlations),
    WithJsonSchema({"anyOf": [{"enum": _CORRELATED}, {"type": "array", "items": {"type": "string"}}]}),
]


class DataSpec(Section):
    """Where the trials are and how to read them."""

    path: Path = Field(description="Parquet, CSV or TSV; a glob; or a pattern with {participant}.")
    participants: Path | None = Field(default=None, description="A table joined on participant.")
    columns: dict[str, str | None] = Field(
        default={}, description="Our name: the file's name, or null for none."
    )
    values: dict[str, dict[str, Texts]] = Field(
        default={}, description="By column, our value: the file's values."
    )
    rt_unit: Annotated[Literal["s", "ms"], AnyCase] = Field(
        default="s", description="The unit of the rt column."
    )
    rt_min: float | None = Field(
        default=None, ge=0, description="Seconds. An RT at or under it is not scored."
    )
    encoding: str = Field(default="utf-8", description="Of text files, as Python names it.")
    keep_rows: str | None = Field(default=None, description="A condition. Other rows are not trials.")
    include: dict[str, Texts] = Field(
        default={}, description="The only people, groups, blocks or games to fit."
    )
    accept: Texts = Field(default=(), description="People to fit although they fail the screening.")
    exclude: dict[str, Texts] = Field(
        default={}, description="Whole people, groups, blocks or games to leave out."
    )
    score_where: str | None = Field(default=None, description="Other trials stay in the history, unscored.")

    @model_validator(mode="after")
    def _rt_min_in_seconds(self) -> Self:
        if self.rt_min is not None and self.rt_min >= 20:
            raise ValueError(f"rt_min is in seconds whatever rt_unit says: write {self.rt_min / 1000:g}")
        return self


class TermSpec(Section):
    """A fixed value, or priors in place of the default ones."""

    fixed: float | None = Field(
        default=None, description="Hold the parameter at this value, on the natural scale."
    )
    mu: PriorText | None = Field(
        default=None, description="Pooled: the prior of the group mean, on the link scale."
    )
    sigma: PriorText | None = Field(default=None, description="Pooled: the prior of the group SD.")
    variance: PriorText | None = Field(default=None, description="Pooled: the prior of the group variance.")
    prior: PriorText | None = Field(default=None, description="Not pooled: each person's prior.")
    rope: float | None = Field(default=None, gt=0, description="A negligible change, on the link scale.")

    @model_validator(mode="before")
    @classmethod
    def _has_keys(cls, raw: Any) -> Any:
        if isinstance(raw, str):
            raise ValueError(f"{raw!r} needs a key: fixed, mu, sigma, variance or prior, as in {{fixed: 0}}")
        return raw

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        given = [name for name, value in self if value and name != "fixed"]
        if self.fixed is not None and given:
            raise ValueError(f"a fixed parameter takes no {given[0]!r}")
        if self.fixed is None and not given:
            raise ValueError("give a value for fixed, mu, sigma, variance or prior")
        if self.sigma is not None and self.variance is not None:
            raise ValueError("give a prior for 'sigma' or for 'variance', not both")
        return self


class ParameterSpec(TermSpec):
    """What a parameter depends on. Its own priors are its intercept's."""

    formula: FormulaText | None = Field(default=None, description="A right-hand side: age * session.")
    terms: Annotated[dict[str, TermSpec], BeforeValidator(_without_empty)] = Field(
        default={}, description="By name: the priors of the formula's terms, in the columns' own units."
    )


class SamplerSpec(Section):
    """How long to sample, and what to keep."""

    chains: int = Field(
        default=96, le=MAX_CHAINS, description="The number of chains. A multiple of 32 wastes no time."
    )
    iterations: int = Field(default=2500, ge=1, le=MAX_ITERATIONS, description="Burn-in included.")
    burn_in: int = Field(default=500, ge=0, description="Iterations that adapt and are not kept.")
    max_iterations: int = Field(
        default=10_000, ge=1, le=MAX_ITERATIONS, description="An unconverged unit goes on up to this."
    )
    seed: int = Field(default=1, ge=0, lt=2**63, description="Fixes every random draw.")
    moves: Annotated[Literal["adaptive", "classic"], AnyCase] = Field(
        default="adaptive", description="classic is the papers' sampler, for replication."
    )
    stop_early: bool = Field(default=False, description="End a unit as soon as it has converged.")
    keep_last: int | None = Field(default=None, ge=1, description="Keep only the last so many iterations.")
    thin: int | None = Field(
        default=None, ge=1, description="Keep every nth iteration. Default: about 4,000 draws."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.chains < LEAST_CHAINS[self.moves]:
            raise ValueError(f"'chains' must be at least {LEAST_CHAINS[self.moves]} for {self.moves} moves")
        sampled = self.iterations - self.burn_in
        if sampled < 1:
            raise ValueError(
                f"'iterations' ({self.iterations}) includes 'burn_in' ({self.burn_in}): raise it"
            )
        if self.keep_last is not None and self.keep_last > sampled:
            raise ValueError(f"'keep_last' ({self.keep_last}) exceeds the {sampled} iterations after burn-in")
        # Raising `iterations` alone is the usual way to ask for a longer run.
        object.__setattr__(self, "max_iterations", max(self.max_iterations, self.iterations))
        if self.thin is not None:
            self._check_stored_draws(self.thin, least=self.keep_last or sampled)
        return self

    def _check_stored_draws(self, thin: int, least: int) -> None:
        if thin > least:
            raise ValueError(f"'thin' ({thin}) leaves nothing of the {least} iterations that are kept")
        draws = self.chains * ((self.keep_last or self.max_iterations - self.burn_in) // thin)
        if draws > MAX_STORED_DRAWS:
            raise ValueError(
                f"up to {draws:,} stored draws a person is over the limit of {MAX_STORED_DRAWS:,}:"
                " raise 'thin' or set 'keep_last'"
            )


class SlurmSpec(Section):
    """Resources for `cartsfit slurm`. What is left out is estimated."""

    time: Line | None = Field(default=None, description="Each task's time limit, as sbatch takes it.")
    memory: Line | None = Field(default=None, description="Each task's memory, as in 4G.")
    cpus: int | None = Field(default=None, ge=1, description="CPUs for each task.")
    partition: Line | None = Field(default=None, description="The partition to submit to.")
    account: Line | None = Field(default=None, description="The account to charge.")
    setup: Texts = Field(default=(), description="Shell lines that run first, such as module load.")
    options: Lines = Field(default=(), description="More sbatch options, as in --qos=long.")
    tasks: int | None = Field(default=None, ge=1, description="The number of array tasks.")


def _variable(raw: Any) -> Prior | tuple[str, ...]:
    if isinstance(raw, Prior) or (isinstance(raw, str) and "(" in raw):
        return _prior(raw)
    levels = _listed(raw)
    if not levels or not all(isinstance(each, str | int | float) and each != "" for each in levels):
        raise ValueError(f'should be a list of levels, or a distribution such as "normal(0, 1)", not {raw!r}')
    return tuple(map(str, levels))


def _labelled(raw: Any) -> Any:
    """`[pre, post]` is short for `{pre: {}, post: {}}`."""
    if isinstance(raw, Mapping):
        return {label: each or {} for label, each in raw.items()}
    labels = _listed(raw)
    if not all(isinstance(each, str) and each and labels.count(each) == 1 for each in labels):
        raise ValueError(f"should be a list of different labels, not {raw!r}")
    return {label: {} for label in labels}


def _sized(raw: Any) -> Any:
    return {"people": raw} if isinstance(raw, str | int) else raw


def _by_parameter(raw: Any) -> Any:
    """A regression's terms may stand alone."""
    flat = isinstance(raw, Mapping) and raw and not any(isinstance(each, Mapping) for each in raw.values())
    return {"outcome": raw} if flat else raw


Variable = Annotated[
    Prior | tuple[str, ...],
    PlainValidator(_variable),
    PlainSerializer(lambda each: str(each) if isinstance(each, Prior) else list(each)),
    _OneOrMany,
]
_Spreads = dict[str, Annotated[float, Field(ge=0)]]


class SimulatedCondition(Section):
    """How one condition differs from people's own values, where no formula names `condition`."""

    shift: dict[str, float] = Field(default={}, description="Added in this condition, on the link scale.")
    spread: _Spreads = Field(default={}, description="The SD between people of that change.")


_Conditions = Annotated[
    dict[str, SimulatedCondition],
    BeforeValidator(_labelled, json_schema_input_type=dict[str, SimulatedCondition | None] | Texts),
]


class SimulatedGroup(Section):
    """One group of simulated people."""

    people: int = Field(ge=1, le=MAX_SIMULATED_PEOPLE, description="The group's size.")
    values: dict[str, float] = Field(default={}, description="The group's medians, on the natural scale.")
    shift: dict[str, float] = Field(default={}, description="Added to the group's means, on the link scale.")
    covariates: dict[str, Variable] = Field(default={}, description="In place of everyone's.")
    conditions: _Conditions = Field(default={}, description="Further changes, in this group alone.")


_Sized = BeforeValidator(_sized, json_schema_input_type=SimulatedGroup | int)


class SimulateSpec(Section):
    """The study that `simulate` and `recover` draw."""

    groups: dict[str, Annotated[SimulatedGroup, _Sized]] = Field(
        default={},
        description="By label. With groups, the built-in design is used; without, the spec's data.",
    )
    conditions: _Conditions = Field(default={}, description="Everyone takes part in each of these.")
    covariates: dict[str, Variable] = Field(
        default={}, description="Columns with one value a person: their levels, or a distribution."
    )
    factors: dict[str, Variable] = Field(
        default={}, description="Columns that change from trial to trial: their levels, or a distribution."
    )
    blocks: int | None = Field(default=None, ge=1, le=MAX_SIMULATED_SEGMENTS, description="Blocks a person.")
    games: int | None = Field(default=None, ge=1, le=MAX_SIMULATED_SEGMENTS, description="Games a person.")
    trials: int | None = Field(
        default=None, ge=1, description="Trials a block, for a model with no design of its own."
    )
    values: dict[str, float] = Field(default={}, description="Medians for everyone, on the natural scale.")
    effects: Annotated[
        dict[str, dict[str, float]],
        BeforeValidator(_by_parameter, json_schema_input_type=dict[str, dict[str, float] | float]),
    ] = Field(default={}, description="By parameter and term of its formula, on the link scale.")
    spread: _Spreads = Field(default={}, description="SDs between people, on the link scale.")
    correlations: dict[str, dict[str, Annotated[float, Field(gt=-1, lt=1)]]] = Field(
        default={}, description="Between people's values, as in {alpha: {nu: 0.5}}."
    )

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if self.blocks is not None and self.games is not None:
            raise ValueError("give 'blocks' or 'games', not both")
        return self


class Spec(Section):
    """A cartsfit analysis. Paths are relative to the spec file."""

    path: SkipJsonSchema[Path]
    model: str = Field(description="tcm, task_switching, regression, or a Python file.")
    pooling: Annotated[Literal["group", "none"] | None, AnyCase] = Field(
        default=None, description="Fit each group as a whole, or each person alone."
    )
    priors: Annotated[Literal["default", "published"], AnyCase] = Field(
        default="default", description="published restores the papers' priors and pooling."
    )
    formula: FormulaText | None = Field(
        default=None, description="For every free parameter that has none of its own."
    )
    correlations: Correlations | None = Field(
        default=None, description="What is correlated over people. Default: own, each parameter's terms."
    )
    data: DataSpec
    options: Annotated[dict[str, Any], BeforeValidator(_without_empty)] = Field(
        default={}, description="The model's own options."
    )
    parameters: Annotated[dict[str, ParameterSpec], BeforeValidator(_without_empty)] = Field(
        default={}, description="By name: fixed values and priors."
    )
    sampler: SamplerSpec = Field(default_factory=SamplerSpec)
    slurm: SlurmSpec = Field(default_factory=SlurmSpec)
    simulate: SimulateSpec = Field(default_factory=SimulateSpec)
    output: Path = Field(
        default=Path(), description="The results folder. Default: results/<the spec file's stem>."
    )

    @model_validator(mode="after")
    def _t0_in_seconds(self) -> Self:
        t0 = self.parameters["t0"].fixed if "t0" in self.parameters else None
        if t0 is not None and t0 >= PLAINLY_MILLISECONDS:
            raise ValueError(f"parameters.t0.fixed is in seconds whatever rt_unit says: write {t0 / 1000:g}")
        return self
