"""The checks that Quantus also has: equal scores on shared cases, and CPU seconds on one thread.

    pip install quantus; python benchmarks/checks.py

Both sides get the same network, rows, explainer and number of samples. For equality, Quantus is also given
xaikit's nearby rows and orders of removal; for the times, it draws its own.
"""

import time
from dataclasses import replace

import numpy as np
import quantus
import torch
from threadpoolctl import threadpool_limits

import xaikit
from xaikit.evaluation.checks import infidelity, robustness
from xaikit.pipeline.resolve import explainers_for
from xaikit.plugins.registry import Registry

ROWS, FEATURES = 100, 20
STABILITIES = {
    "max_sensitivity": quantus.MaxSensitivity,
    "ris": quantus.RelativeInputStability,
    "ros": quantus.RelativeOutputStability,
}
QUIET = {"disable_warnings": True}


def least_seconds(work):
    def once():
        started = time.process_time()
        work()
        return time.process_time() - started

    return min(once() for _ in range(3))


class Keep:
    """Takes hold of the case that xaikit builds."""

    def explain(self, case):
        self.case = case
        return xaikit.Explanation(0 * case.rows)


def measure(name, method):
    torch.manual_seed(0)
    layers = [torch.nn.Linear(FEATURES, 64), torch.nn.Tanh(), torch.nn.Linear(64, 3), torch.nn.Softmax(1)]
    network = torch.nn.Sequential(torch.nn.Flatten(), *layers).eval()
    rows = np.random.default_rng(0).normal(size=(ROWS, FEATURES)).astype(np.float32)
    xaikit.explain(network, rows, explainer=(keep := Keep()), background=np.zeros_like(rows[:1]))
    case, registry = keep.case, Registry.installed()
    (explainer,) = explainers_for([name], registry).values()
    explanation = xaikit.run_explainer(explainer, case)
    # One background row has no spread, so the nearby rows come from a case that has one.
    spread = replace(case, background=case.rows)
    samples, subject = robustness.nearby_samples(spread), xaikit.ModelAndData.of(case, "normal")

    def ours(*checks):
        run = xaikit.Run(name, explainer, case, explanation, subject=subject)
        run.memory[robustness.nearby_samples,] = robustness.nearby_samples(spread)
        return [registry.instance("check", check).score(run) for check in checks]

    def same_explainer(model, inputs, targets, **_):
        moved = replace(case, rows=inputs.reshape(ROWS, -1).astype(float))
        return xaikit.run_explainer(explainer, moved).values.reshape(inputs.shape)

    def theirs(metric, values=explanation.values, x=rows, shape=(1, FEATURES), **explaining):
        explaining = explaining or {
            "explain_func": quantus.explain,
            "explain_func_kwargs": {"method": method},
        }
        x, values = x.reshape(ROWS, *shape), values.reshape(ROWS, *shape).copy()
        return np.array(
            metric(
                network,
                x,
                case.outputs,
                a_batch=values,
                channel_first=True,
                batch_size=ROWS,
                device="cpu",
                softmax=True,
                **explaining,
            )
        )

    def line(check, own, other, seconds, peer):
        gap = np.nanmax(np.abs(other / own - 1))
        print(
            f"{name:21}{check:16} gap {gap:.0e}  {seconds:.4f} s  Quantus {peer:.4f} s  {peer / seconds:.1f}x"
        )

    peers = 0
    for check, metric in STABILITIES.items():
        replay = iter(samples)
        shared = metric(nr_samples=len(samples), perturb_func=lambda **_: next(replay), **QUIET)  # noqa: B023
        peer = least_seconds(lambda: theirs(metric(nr_samples=len(samples), **QUIET)))  # noqa: B023
        other, peers = theirs(shared, x=case.rows, explain_func=same_explainer), peers + peer
        line(check, ours(check)[0], other, least_seconds(lambda: ours(check)), peer)  # noqa: B023
    together = least_seconds(lambda: ours(*STABILITIES))
    print(f"{name:21}{'the three':27}{together:.4f} s  Quantus {peers:.4f} s  {peers / together:.1f}x")
    sparseness = quantus.Sparseness(**QUIET)
    seconds = least_seconds(lambda: ours("sparseness")), least_seconds(lambda: theirs(sparseness))
    line("sparseness", ours("sparseness")[0], theirs(sparseness, explanation.comparable), *seconds)
    if explanation.unit == "contribution":
        # Quantus takes a weight for each unit of the input, and only images.
        options = {"perturb_patch_sizes": [1], "n_perturb_samples": infidelity.ORDERS, **QUIET}
        image = {"values": explanation.values / case.rows, "shape": (1, 1, FEATURES)}
        replay = iter(infidelity.removals(case))
        shared = quantus.Infidelity(perturb_func=lambda **_: rows * ~next(replay), **options)
        usual = quantus.Infidelity(perturb_baseline=0.0, **options)
        seconds = least_seconds(lambda: ours("infidelity")), least_seconds(lambda: theirs(usual, **image))
        line("infidelity", ours("infidelity")[0], theirs(shared, **image), *seconds)


if __name__ == "__main__":
    torch.set_num_threads(1)
    with threadpool_limits(1):
        measure("saliency", "Saliency")
        measure("integrated-gradients", "IntegratedGradients")
