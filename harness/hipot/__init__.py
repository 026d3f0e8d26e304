"""Grades published claims about power transformers.

`load_specs` and `grade` check the claims of specs, with the settings in `Options`, and
`check_paper` checks a paper's own file. `write_report` and `read_results` save and open the
outcome. Each is loaded when it is first used, so `import hipot` costs next to nothing.
"""

__all__ = ["Options", "check_paper", "grade", "load_specs", "read_results", "write_report"]

TYPE_CHECKING = False  # Type checkers take the name as true, and `typing` need not be loaded.
if TYPE_CHECKING:
    from hipot.grading.options import Options
    from hipot.grading.pipeline import grade, load_specs
    from hipot.papers.review import check_paper
    from hipot.report.pages import write_report
    from hipot.results import read_results
else:
    _MODULE_OF = {
        "Options": "hipot.grading.options",
        "check_paper": "hipot.papers.review",
        "grade": "hipot.grading.pipeline",
        "load_specs": "hipot.grading.pipeline",
        "read_results": "hipot.results",
        "write_report": "hipot.report.pages",
    }

    def __getattr__(name: str) -> object:
        """Import one of the public names from its module, on first use."""
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(_MODULE_OF[name]), name)

    def __dir__() -> list[str]:
        """List the public names too, although they are not loaded yet."""
        return sorted({*globals(), *__all__})
