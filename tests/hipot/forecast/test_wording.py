"""Each observation of a forecast has a sentence of its own."""

from hipot.forecast import wording
from hipot.forecast.observations import (
    FaultyRows,
    LogDoubt,
    LogRemark,
    PlanDoubt,
    RowFault,
    UnmodelledBecause,
    UnmodelledLoad,
)


def test_no_two_observations_read_alike():
    unmodelled = [
        UnmodelledLoad(cause, planned) for cause in UnmodelledBecause for planned in (True, False)
    ]
    doubts = [*LogDoubt, *PlanDoubt, *unmodelled]
    remarks = [*LogRemark, *(FaultyRows(fault, first_row=7) for fault in RowFault)]
    sentences = {*map(wording.doubt_text, doubts), *(wording.remark_text(r, 3) for r in remarks)}
    assert len(sentences) == len(doubts) + len(remarks)
