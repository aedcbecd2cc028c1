"""A methods paragraph, written from the manifest."""

import json

from cartsfit.analyses.groups import cell_label
from cartsfit.posterior.verdict import LEAST_ESS
from cartsfit.report.parts import Section, Table, counted
from cartsfit.report.results import Results, Row


def methods(results: Results) -> Section:
    manifest, spec = results.manifest, results.manifest["spec"]
    paragraph = " ".join(
        [_model(spec), _data(results), _sampling(results), _verdict(manifest), _summaries(results)]
    )
    options = [
        [name, json.dumps(value, ensure_ascii=False).strip('"')]
        for name, value in spec["options"].items()
        if value is not None
    ]
    priors = [[name, results.study.prior_text(name)] for name in results.study.names]
    provenance = [
        *manifest["packages"].items(),
        *(
            (f"SHA-256 of {path.rpartition('/')[2]}", hashed)
            for path, hashed in manifest["data_hashes"].items()
        ),
    ]
    return Section(
        "Methods",
        [
            paragraph,
            Table("Priors; normal(m, s) has SD s", ["Parameter", "Prior"], priors),
            Table("The model's options", ["Option", "Value"], options),
            Table("Software and data", ["Item", "Version or digest"], provenance, "manifest.json"),
        ],
    )


def _model(spec: Row) -> str:
    options = spec["options"]
    how = (
        "hierarchically within each group, with people's parameters normal on their link scales"
        if spec["pooling"] == "group"
        else "to each person alone"
    )
    if spec["model"] == "regression":
        where = f" on the trials where {options['where']}" if options["where"] else ""
        return f"We fitted the {options['family']} regression {options['formula']}{where} {how}."
    names = {
        "tcm": "the temporal context model of Darby and Sederberg (2022), with a Wiener diffusion,",
        "task_switching": "the task-switching model of Steyvers et al. (2019), with a Wald race,",
    }
    sentences = [f"We fitted {names.get(spec['model'], 'the model in ' + spec['model'])} {how}."]
    if options.get("activation"):
        memory = "the whole game" if options["activation"] == "exact" else "the previous run only"
        change = "did not change" if options["practice"] == "none" else "changed exponentially"
        sentences.append(f"Activations depended on {memory}, and their parameters {change} with practice.")
    if options.get("contaminant"):
        sentences.append(f"The likelihood allowed for {100 * options['contaminant']:g}% of uniform guesses.")
    if bound := options.get("t0_max"):
        bound = "each person's fastest scored response" if bound == "fastest_rt" else f"{bound:g} s"
        sentences.append(f"Non-decision time was bounded by {bound}.")
    if (deadline := options.get("deadline")) not in (None, "none"):
        sentences.append(f"A missing response was scored as no decision within the {deadline:g} s deadline.")
    elif deadline or options.get("activation"):
        sentences.append("Trials without a response were not scored.")
    return " ".join(sentences)


def _data(results: Results) -> str:
    study, spec = results.study, results.manifest["spec"]
    people = counted(len({person.participant for person in study.people}), "participant")
    sizes = "; ".join(f"{cell_label(cell)}: {len(results.people[cell]):,}" for cell in results.cells)
    people += f" ({sizes})" * (1 < len(results.people) == len(results.cells))
    trials, scored = sum(len(person.rows) for person in study.people), sum(results.scored_trials.values())
    sentences = [f"The data were {trials:,} trials from {people}, of which {scored:,} were scored."]
    if study.people[0].condition is not None:
        sentences.append(
            "Each condition was fitted separately, and contrasts of conditions were paired by person."
        )
    if (excluded := results.manifest["excluded"])["trials"]:
        lost = f", including all those of {counted(excluded['participants'], 'participant')}"
        sentences.append(
            f"We had excluded {counted(excluded['trials'], 'trial')}{lost * bool(excluded['participants'])}."
        )
    unscored = [f"responses at or under {spec['rt_min']:g} s"] * bool(spec["rt_min"])
    unscored += [f"trials that did not meet {spec['data']['score_where']}"] * bool(
        spec["data"]["score_where"]
    )
    if unscored:
        kept = ", but kept them in the trial history" * bool(study.model.segment)
        sentences.append(f"We did not score {' or '.join(unscored)}{kept}.")
    fixed = [f"{each.name} at {each.fixed:g}" for each in study.parameters if each.fixed is not None]
    return " ".join(sentences + [f"We fixed {', '.join(fixed)}."] * bool(fixed))


def _sampling(results: Results) -> str:
    manifest, sampler = results.manifest, results.manifest["spec"]["sampler"]
    ran = sorted({unit["iterations"] for unit in manifest["units"]})
    length = f"{ran[0]:,}" + f" to {ran[-1]:,}" * (len(ran) > 1)
    moves = {
        "adaptive": "an annealed start in independent populations and proposals adapted during burn-in",
        "classic": "migration during burn-in",
    }
    kept = f", and the last {sampler['keep_last']:,} were kept" if sampler["keep_last"] else ""
    return (
        f"Posteriors were sampled with cartsfit {manifest['packages'].get('cartsfit', '')} by"
        " differential-evolution"
        f" MCMC, with {moves[sampler['moves']]}: {sampler['chains']:,} chains of {length} iterations, of"
        " which"
        f" at least the first {sampler['burn_in']:,} were burn-in{kept} (seed {sampler['seed']})."
    )


def _verdict(manifest: Row) -> str:
    agreeing = ", and the populations agreed within their Monte Carlo error"
    agreeing *= manifest["spec"]["sampler"]["moves"] == "adaptive"
    units = manifest["units"]
    short = sum(not unit["converged"] for unit in units)
    outcome = f"{short:,} of the {counted(len(units), 'fit')} did not" if short else "every fit did"
    return (
        f"A fit had converged when every parameter had bulk and tail effective sample sizes of at least"
        f" {LEAST_ESS}, no chain was stuck{agreeing}; {outcome}."
    )


def _summaries(results: Results) -> str:
    text = "We report posterior medians and 95% highest posterior density (HPD) intervals"
    text += (
        ", and the overlap η̂ of two posteriors (Pastore & Calcagnì, 2019)."
        if len(results.people) > 1
        else "."
    )
    averaged = any(row["parameter"].endswith("_mean") for row in results.summary["group"])
    if averaged and len(results.study.people) > 1:
        text += (
            " Group averages of unpooled quantities weight the people with Dirichlet(1, …, 1) on each draw."
        )
    return text
