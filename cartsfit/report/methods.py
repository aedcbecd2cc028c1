"""A methods paragraph, written from the manifest."""

import json
from collections import Counter
from collections.abc import Iterator

import pandas as pd

from cartsfit.design.description import design_notes
from cartsfit.fitting.features import feature_tapes
from cartsfit.fitting.units import units_of
from cartsfit.models.presentation import Subgroup
from cartsfit.posterior.verdict import LEAST_ESS
from cartsfit.report.parts import Section, Table, counted
from cartsfit.report.results import MOST_SUBGROUPS, Results

# By a part of the citation. Those that the paragraph cites are listed under it.
_REFERENCES = {
    "Cotter": "Cotter, Roberts, Stuart & White (2013). Statistical Science, 28, 424–446.",
    "Del Moral": "Del Moral, Doucet & Jasra (2006). Journal of the Royal Statistical Society B, 68, 411–436.",
    "Liu et al": "Liu, Liang & Wong (2000). Journal of the American Statistical Association, 95, 121–134.",
    "Rasmussen": "Rasmussen (2003). Bayesian Statistics, 7, 651–659.",
    "Margossian": "Margossian et al. (2024). Bayesian Analysis. doi:10.1214/24-BA1453",
    "ter Braak": "Ter Braak & Vrugt (2008). Statistics and Computing, 18, 435–446.",
    "Tierney": "Tierney (1994). Annals of Statistics, 22, 1701–1728.",
    "Turner et al": "Turner, Sederberg, Brown & Steyvers (2013). Psychological Methods, 18, 368–384.",
    "Vehtari et al": "Vehtari, Gelman, Simpson, Carpenter & Bürkner (2021). Bayesian Analysis, 16(2)."
    " doi:10.1214/20-BA1221",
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
        _verdict(results),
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
    kept = f", and the last {sampler['keep_last']:,} were kept" if sampler["keep_last"] else ""
    return (
        f"Posteriors were sampled with cartsfit {manifest['packages'].get('cartsfit', '')}. {_moves(results)}"
        f" We ran {sampler['chains']:,} chains of {length} iterations, of which at least the first"
        f" {sampler['burn_in']:,} were burn-in{kept} (seed {sampler['seed']})."
    )


def _moves(results: Results) -> str:
    study = results.study
    pooled = any(each.pooled for each in study.parameters)
    if results.manifest["spec"]["sampler"]["moves"] == "classic":
        gibbs = " and Gibbs updates of the groups" * pooled
        return f"It used differential-evolution MCMC (Turner et al., 2013), with migration in burn-in{gibbs}."
    searched = _by_this_sampler(results) and not study.model.unimodal
    search = ", and each person's posterior was searched for modes by basin hopping" * searched
    if pooled and _by_this_sampler(results) and feature_tapes(study.subset(units_of(study)[0].people)):
        others = (
            "multiple tries of those (Liu et al., 2000), and Hamiltonian trajectories that followed a"
            " quadratic emulator of the likelihood and were accepted by the likelihood itself"
            " (Rasmussen, 2003)"
        )
        groups = " Group parameters also had Gibbs updates."
    else:
        others = "and differential evolution (ter Braak & Vrugt, 2008)"
        groups = " Group parameters had Gibbs updates and Crank–Nicolson moves (Cotter et al., 2013)."
    return (
        "Four ensembles of chains were started independently by sequential Monte Carlo (Del Moral et al.,"
        f" 2006){search}. The Metropolis–Hastings moves included independence proposals from a mixture of t"
        f" densities (Tierney, 1994), {others}. They were adapted in burn-in only.{groups if pooled else ''}"
    )


def _by_this_sampler(results: Results) -> bool:
    """Earlier releases neither searched for modes nor tested for drift."""
    return all("modes" in unit for unit in results.manifest["units"])


def _verdict(results: Results) -> str:
    adaptive, units = results.manifest["spec"]["sampler"]["moves"] == "adaptive", results.manifest["units"]
    steady = ", the chains did not drift" * _by_this_sampler(results)
    agreeing = ", the ensembles agreed within their Monte Carlo error" * adaptive
    short = sum(not unit["converged"] for unit in units)
    outcome = f"{short:,} of the {counted(len(units), 'fit')} did not" if short else "every fit did"
    nested = " R-hat is the nested R-hat over the ensembles (Margossian et al., 2024)."
    return (
        f"A fit had converged when every parameter had bulk and tail effective sample sizes (Vehtari et al.,"
        f" 2021) of at least {LEAST_ESS}{agreeing}{steady}, and no chain was stuck; {outcome}."
        + (nested if adaptive else " R-hat is the split R-hat.")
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
