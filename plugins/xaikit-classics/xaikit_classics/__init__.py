"""Offers three tables that ship inside scikit-learn, whose documentation gives their sources."""

from xaikit import Entry, hookimpl


@hookimpl
def xaikit_datasets() -> list[Entry]:
    return [
        Entry("wine", "178 wines of three cultivars (UCI)", "xaikit_classics.tables:wine"),
        Entry("breast-cancer", "569 biopsies from Wisconsin (UCI)", "xaikit_classics.tables:breast_cancer"),
        Entry("diabetes", "442 patients, a year on (Efron et al.)", "xaikit_classics.tables:diabetes"),
    ]
