"""A comparison on a table, from top to bottom."""

from collections.abc import Mapping
from typing import Any

from xaikit.core.interface import Explainer
from xaikit.data.tables.table import Table
from xaikit.pipeline import findings
from xaikit.pipeline.checks import run_checks
from xaikit.pipeline.enrichment import enrichment_record
from xaikit.pipeline.pairs import agreement_records
from xaikit.pipeline.reasoning import reasoning_record
from xaikit.pipeline.reference import find_reference
from xaikit.pipeline.setting import Setting
from xaikit.pipeline.trials import explanation_records, run_trials
from xaikit.plugins.registry import Registry


def compare_on_table(
    table: Table, setting: Setting, explainers: Mapping[str, Explainer], registry: Registry
) -> dict[str, Any]:
    case = setting.case()
    trials, failed_explainers = run_trials(case, explainers)
    agreement, failed_metrics = agreement_records(trials, registry)
    reference = find_reference(case, trials, setting.held_out)
    checks, failed_checks = run_checks(case, trials, reference)
    shapley = findings.black_box_shapley(case, trials)
    verdict = findings.verdict_record(case, trials, checks, shapley, reference)
    return {
        "dataset": setting.dataset_record(table, case),
        "black_box": setting.black_box_record(case),
        "white_box": None if reference is None else reference.record(),
        "rows": setting.row_records(case),
        "explanations": explanation_records(trials),
        **agreement,
        **findings.ladder_records(case, trials, shapley, reference),
        "checks": findings.check_records(checks),
        "verdict": verdict,
        "enrichment": enrichment_record(setting, case, trials, reference),
        "reasoning": reasoning_record(setting, reference, verdict["conflict"]),
        "failures": failed_explainers | failed_metrics | failed_checks,
    }
