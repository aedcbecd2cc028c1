"""A methods paragraph, written from the manifest."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

import pandas as pd

from cartsfit.design.description import design_notes
from cartsfit.models.presentation import Subgroup
from cartsfit.posterior.verdict import LEAST_ESS
from cartsfit.report.parts import Section, Table, counted
from cartsfit.report.results import MOST_SUBGROUPS, Results

# By a part of the citation. Those that the paragraph cites are listed under it.
_REFERENCES = {
    "Huang and Wand": "Huang & Wand (2013). Bayesian Analysis, 8, 439–452.",
    "Kallioinen": "Kallioinen, Paananen, Bürkner & Vehtari (2023). Statistics and Computing, 34, 57."
    " doi:10.1007/s11222-023-10366-5",
    "Pastore": "Pastore & Calcagnì (2019). Frontiers in Psychology, 10, 1089. doi:10.3389/fpsyg.2019.01089",
}


def methods(results: Results) -> Section:
    manifest, study = results.manifest, results.study
    sentences = [
        *_model(results),
        *_data(results),
        _sampling(results),
        _verdict(manifest),
        *_summaries(results),
        *_checks(results),
    ]
    paragraph = " ".join(sentences)
    references = sorted(
        [*study.model.references, *(text for key, text in _REFERENCES.items() if key in paragraph)]
    )
    options = [
        (name, json.dumps(value, ensure_ascii=False).strip('"'))
        for name, value in manifest["spec"]["options"].items()
        if value is not None
    ]
    priors = pd.DataFrame(study.prior_rows()).rename(columns=str.capitalize)
    hashes = [(f"SHA-256 of {path.rpartition('/')[2]}", own) for path, own in manifest["data_hashes"].items()]
    provenance = pd.DataFrame([*manifest["packages"].items(), *hashes], columns=["Item", "Version or digest"])
    return Section(
        "Methods",
        [
            paragraph,
            Table("References", pd.DataFrame({"Reference": references})),
            Table("Priors; normal(m, s) has SD s", priors.loc[:, priors.ne("").any()]),
            Table("The model's options", pd.DataFrame(options, columns=["Option", "Value"])),
            Table("Software and data", provenance, "manifest.json"),
        ],
    )


def _model(results: Results) -> Iterator[str]:
    study = results.study
    title = study.model.title or f"the model in {results.manifest['spec']['model']}"
    how = "to each person alone"
    if study.pooling == "group":
        where = "over all groups at once" if "group" in study.identifiers else "within each group"
        within = f" {where}" if len({person.group for person in study.as_read}) > 1 else ""
        how = f"hierarchically{within}, with people's parameters normal on their link scales"
    yield f"We fitted {title} {how}."
    own = {each.name for each in study.design.choices if not each.parameter.outcome}
    if formulas := [f"{name} ~ {text}" for name, text in study.design.formulas.items() if name in own]:
        yield f"On the link scale, {'; '.join(formulas)}."
    if study.pooling == "group" and (results.groups["is_effect"]).any():
        yield "Each person had their own coefficient for every term that varied within people."
    if (results.groups["kind"] == "correlation").any():
        yield "Correlated coefficients had the covariance prior of Huang and Wand (2013)."
    yield from design_notes(study.design)
    yield from study.model.methods()
    yield from study.model.likelihood_methods()
    if fixed := [f"{each.name} at {each.fixed:g}" for each in study.parameters if each.fixed is not None]:
        yield f"We fixed {', '.join(fixed)}."


def _data(results: Results) -> Iterator[str]:
    study, data = results.study, results.manifest["spec"]["data"]
    people = counted(len({person.participant for person in study.people}), "participant")
    if 1 < len(sizes := Counter(sorted(map(Subgroup.of, study.as_read)))) <= MOST_SUBGROUPS:
        people += f" ({'; '.join(f'{each.label}: {size:,}' for each, size in sizes.items())})"
    trials, scored = sum(len(person.rows) for person in study.people), sum(results.scored_trials.values())
    yield f"The data were {trials:,} trials from {people}, of which {scored:,} were scored."
    if data.get("keep_rows"):
        yield f"Only rows that met {data['keep_rows']} counted as trials."
    if (excluded := results.manifest["excluded"])["trials"]:
        whole = excluded["participants"]
        lost = f", including all those of {counted(whole, 'participant')}" if whole else ""
        yield f"We had excluded {counted(excluded['trials'], 'trial')}{lost}."
    if data.get("accept"):
        yield f"We kept {', '.join(data['accept'])} whatever the screening found."
    unscored = [f"responses at or under {study.rt_min:g} s"] if study.rt_min else []
    if data["score_where"]:
        bounded = study.model.censored_at != study.model.deadline
        but = " (its upper bound on RT aside, which censored them)" if bounded else ""
        unscored.append(f"trials that did not meet {data['score_where']}{but}")
    if unscored:
        kept = ", but kept them in the trial history" if study.model.segment else ""
        yield f"We did not score {' or '.join(unscored)}{kept}."
    if study.people[0].condition is not None:
        yield "Each condition was fitted separately, and contrasts of conditions were paired by person."


def _sampling(results: Results) -> str:
    manifest, sampler = results.manifest, results.manifest["spec"]["sampler"]
    ran = sorted({unit["iterations"] for unit in manifest["units"]})
    length = f"{ran[0]:,}" + f" to {ran[-1]:,}" * (len(ran) > 1)
    moves = {
        "adaptive": "an annealed start in independent ensembles and proposals adapted during burn-in",
        "classic": "migration during burn-in",
    }
    kept = f", and the last {sampler['keep_last']:,} were kept" if sampler["keep_last"] else ""
    return (
        f"Posteriors were sampled with cartsfit {manifest['packages'].get('cartsfit', '')} by"
        f" differential-evolution MCMC, with {moves[sampler['moves']]}: {sampler['chains']:,} chains of"
        f" {length} iterations, of which at least the first {sampler['burn_in']:,} were burn-in{kept}"
        f" (seed {sampler['seed']})."
    )


def _verdict(manifest: dict[str, Any]) -> str:
    adaptive = manifest["spec"]["sampler"]["moves"] == "adaptive"
    agreeing = ", and the ensembles agreed within their Monte Carlo error" if adaptive else ""
    units = manifest["units"]
    short = sum(not unit["converged"] for unit in units)
    outcome = f"{short:,} of the {counted(len(units), 'fit')} did not" if short else "every fit did"
    return (
        f"A fit had converged when every parameter had bulk and tail effective sample sizes of at least"
        f" {LEAST_ESS}, no chain was stuck{agreeing}; {outcome}."
    )


def _summaries(results: Results) -> Iterator[str]:
    yield "We report posterior medians and 95% highest posterior density (HPD) intervals."
    if results.groups["is_averaged"].any():
        yield "Effects are averaged over the sample's other predictors."
    if len(effects := results.table("effects")) and effects["bayes_factor"].notna().any():
        yield "Bayes factors are Savage–Dickey density ratios."
    if len({subgroup.group for subgroup in results.people}) > 1:
        yield "Groups are also compared by the overlap η̂ of their posteriors (Pastore & Calcagnì, 2019)."
    if "people" in set(results.groups["kind"]) and len(results.study.people) > len(results.people):
        # Tables that an earlier release wrote stay as they are until `summarize` makes them again.
        how = (
            "was, on each draw, their mean plus t(n − 1) times its standard error"
            if "diff_median" in results.table("contrasts")
            else "weighted them with Dirichlet(1, …, 1) on each draw"
        )
        yield f"A group's average of its people's values {how}."


def _checks(results: Results) -> Iterator[str]:
    if results.predictions:
        yield "We compared the data with simulations from the posterior on each person's own trials."
    if results.is_current("sensitivity"):
        yield "We measured the results' sensitivity to the priors by power scaling (Kallioinen et al., 2023)."
