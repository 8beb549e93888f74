"""The one flow that every comparison takes: on any kind of input, alone or in a study."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from xaikit.core import records
from xaikit.core.errors import XaikitError, describe
from xaikit.core.interface import Explainer, traits_of
from xaikit.core.modality import ModelAndData
from xaikit.core.runs import Run, labelled, run_explainer, run_with_repeats
from xaikit.core.storage import packed, versions
from xaikit.evaluation.agreement import agreement_records
from xaikit.evaluation.ladder import find_ladder
from xaikit.evaluation.scoring import check_records, score_runs
from xaikit.evaluation.verdict import verdict_of
from xaikit.explainers.shap import Shap
from xaikit.pipeline.resolve import Plan


def evaluate(subject: ModelAndData, plan: Plan) -> records.Comparison:
    case, failures = subject.case, dict(plan.failures)
    explainers = {name: subject.adapt(explainer) for name, explainer in plan.explainers.items()}
    checks = plan.checks_for(case)
    with subject.working():
        runs = _run_explainers(subject, explainers, plan, failures)
        reference = subject.reference(runs)
        memory: dict[Any, Any] = {}
        runs = {
            n: replace(run, subject=subject, reference=reference, memory=memory) for n, run in runs.items()
        }
        shapley = cache(lambda: _shapley_run(subject, runs))
        scores = score_runs(subject, runs, checks, failures)
        agreement = agreement_records(runs, {} if plan.brief else plan.metrics, failures)
        ladder = None if plan.brief else find_ladder(runs, shapley, reference, failures)
        verdict = verdict_of(runs, scores, plan.question, shapley, reference)
        sections = {} if plan.brief else subject.sections(runs, verdict.conflict)
    return records.Comparison(
        run=records.Provenance(case.seed, None, versions()),
        dataset=subject.dataset,
        black_box=subject.black_box,
        white_box=None if reference is None else reference.record,
        rows=subject.rows,
        explanations={name: _attributions(run) for name, run in runs.items()},
        **agreement,
        ladder={name: step.mean or 0.0 for name, step in ladder.steps.items()} if ladder else {},
        ladder_detail=ladder,
        check_definitions={
            name: records.CheckDefinition.of(check, plan.meanings[name])
            for name, check in checks.items()
            if check.question == name or any(name in own for own in scores.values())
        },
        checks=check_records(scores, checks, len(case.rows)),
        verdict=verdict,
        **sections,
        failures=failures,
    )


def _run_explainers(
    subject: ModelAndData, explainers: Mapping[str, Explainer], plan: Plan, failures: dict[str, str]
) -> dict[str, Run]:
    runs = {}
    for name, explainer in explainers.items():
        try:
            runs[name] = run_with_repeats(name, explainer, subject.case, repeat_white_box=not plan.brief)
        except Exception as error:
            # In a study the input may be bad for this run alone.
            if isinstance(error, XaikitError) and traits_of(explainer).strict and not plan.brief:
                raise
            failures[name] = describe(error)
    if not runs:
        raise XaikitError("; ".join(f"the explainer {name} failed: {failures[name]}" for name in explainers))
    return runs


def _shapley_run(subject: ModelAndData, runs: Mapping[str, Run]) -> Run:
    """The ladder and the search for shortcuts need Shapley values, also where nobody asked for them."""
    if asked := [run for run in runs.values() if run.traits.shapley]:
        return asked[0]
    explainer = subject.adapt(Shap())
    return Run("shap", explainer, subject.case, run_explainer(explainer, labelled(subject.case, "shap")))


def _attributions(run: Run) -> records.Attributions:
    explanation = run.explanation
    return records.Attributions(
        values=explanation.values,
        unit=explanation.unit,
        converted=explanation.converted,
        base=explanation.base,
        words=None if explanation.words is None else [list(map(str, row)) for row in explanation.words],
        importance=np.abs(explanation.comparable).mean(axis=0),
        method=str(explanation.method),
        seconds=run.seconds,
        doubt=explanation.doubt,
        error=explanation.error,
        maps=packed(None if explanation.maps is None else np.asarray(explanation.maps, np.float32)),
        white_box=None if explanation.white_box is None else explanation.white_box.to_dict(),
    )
