"""Made-up test sheets: alarms, several windings, and readings beyond the tester's range."""

import csv
import json

import numpy as np
import openpyxl
import pytest

from hipot.errors import InputError
from hipot.pdc import Trace, assess, read_trace, read_traces
from hipot.pdc.observations import BriefDrop, RatioJustBelowOne
from hipot.tables import ReadOptions

TIMES = (30, 60, 600)
MEGOHMS = {"HV-E": (800, 1000, 2500), "LV-E": (410, 400, 200)}
LOG_S = np.arange(1.0, 901)
LOG_A = 1e-9 * (1 + 8 * LOG_S**-0.5) * np.random.default_rng(0).normal(1, 0.003, LOG_S.size)


@pytest.fixture
def sheet(tmp_path):
    def write(*lines):
        (path := tmp_path / "sheet.csv").write_text("\n".join(lines), encoding="utf-8")
        return path

    return write


@pytest.fixture
def answer(hipot, sheet):
    def run(*lines):
        setup = "--voltage", 1000, "--geometric-capacitance", "1nF"
        finished = hipot("pdc", sheet(*lines), *setup, "--json")
        assert finished.status == 0, finished.err
        return json.loads(finished.out)

    return run


def by_minute(*cells, header="Resistance (MΩ)"):
    return f"Time (min),{header}", *(f"{n},{cell}" for n, cell in enumerate(cells, 1))


def kinds(document):
    return [(alarm["kind"], alarm["since"]) for alarm in document["alarms"]]


def wide(form):
    return [form.format(t=t, a=a, b=b) for t, a, b in zip(TIMES, *MEGOHMS.values(), strict=True)]


def block(name, form="{name},{t},{r}"):
    return [form.format(name=name, t=t, r=r) for t, r in zip(TIMES, MEGOHMS[name], strict=True)]


@pytest.mark.parametrize(
    ("cells", "alarm"),
    [
        ((50, 49, 48, 47.5, 47, 46.5, 46, 45.5, 45, 44.8), ("rise", 60)),
        ((500, 620, 700, 750, 790, 810, 790, 750, 700, 650), ("rise", 360)),
        ((500, 620, 700, 750, 6, 6, 5, 5, 5, 5), ("collapse", 300)),
        ((500, 620, 7, 750, 790, 810, 830, 840, 850, 860), ("collapse", 180)),
        ((500, 620, 700, 750, 790, 810, 830, 840, 850, 0.2), ("collapse", 600)),
        ((500, 620, 700, 0), ("collapse", 240)),
        ((500, 620, "<0.1"), ("collapse", 180)),
        ((500, 620, "flashover"), ("collapse", 180)),
        (("<0.1", "<0.1"), ("collapse", 60)),
        ((">2000", ">2000", 40), ("collapse", 180)),
        (("OL", "OL", 40), ("rise", 120)),
    ],
)
def test_a_failing_resistance_raises_an_alarm_and_nothing_is_forecast(answer, cells, alarm):
    document = answer(*by_minute(*cells))
    assert kinds(document) == [alarm]
    assert set(document["alarms"][0]) == {"kind", "since", "text"}
    assert (document["forecast"], document["can_stop"]) == ([], False)
    assert (document["conductivity"], document["conductivity_high"]) == (None, None)


@pytest.mark.parametrize("last", ["-90", "OL", "-4000000"])
def test_a_current_that_leaps_raises_an_alarm_in_either_sign(answer, last):
    document = answer(*by_minute(-9, -7, -6, last, header="I (nA)"))
    assert kinds(document) == [("collapse", 240)]


def test_a_fall_of_one_last_digit_is_a_doubt_and_a_finer_one_an_alarm(sheet):
    coarse, fine = (
        assess(read_trace(sheet("t (s),R (MΩ)", f"60,{early}", f"600,{late}")))
        for early, late in ((11, 10), (1100, 1000))
    )
    assert (coarse.alarms, coarse.weak_signs) == ((), (RatioJustBelowOne("polarization_index"),))
    assert (len(coarse.doubts), [alarm.kind for alarm in fine.alarms]) == (1, ["rise"])


@pytest.mark.parametrize(
    ("places", "factor", "is_alarm"),
    [
        ([400], 80, False),
        ([200, 400, 700], 3, False),
        ([400, 700], 80, True),
        (range(400, 410), 3, True),
        (range(6, 900, 3), 80, True),
        ([899], 1.7, True),
    ],
)
def test_a_leap_in_a_log_is_an_alarm_or_else_a_stated_doubt(places, factor, is_alarm):
    current = LOG_A.copy()
    current[list(places)] *= factor
    result = assess(Trace(LOG_S, current))
    expected = [LOG_S[places[0]]] if is_alarm else []
    assert [alarm.since for alarm in result.alarms] == expected
    assert [type(sign) for sign in result.weak_signs] == (
        [] if is_alarm else [BriefDrop] * len(places)
    )
    assert len(result.doubts) == len(result.weak_signs)


@pytest.mark.parametrize("since", [400, 897])
def test_a_breakdown_that_pulls_the_voltage_down_is_kept(answer, since):
    rows = (
        f"{t},{300 if t > since else 1000},{2e-3 if t > since else i}"
        for t, i in zip(LOG_S, LOG_A, strict=True)
    )
    assert kinds(answer("t (s),U (V),I (A)", *rows)) == [("collapse", since + 1)]


LAYOUTS = {
    "columns": ["Time (s),HV-E (MΩ),LV-E (MΩ)", *wide("{t},{a},{b}")],
    "prefixed": ["t/s,IR HV-E [MOhm],IR LV-E [MOhm],Temp (°C)", *wide("{t},{a},{b},21")],
    "suffixed": ["t_s,HV-E_resistance_Mohm,LV-E_resistance_Mohm", *wide("{t},{a},{b}")],
    "bracketed": ["t (s),Resistance (HV-E) [MΩ],Resistance (LV-E) [MΩ]", *wide("{t},{a},{b}")],
    "unit in cells": ["Time,HV-E,LV-E", *wide("{t} s,{a} MΩ,{b} MΩ")],
    "unit below": ["Time,HV-E,LV-E", "s,MΩ,MΩ", *wide("{t},{a},{b}")],
    "unit above": [",Resistance (MΩ),", "Time (s),HV-E,LV-E", *wide("{t},{a},{b}")],
    "unit in title": ["Insulation resistance in MΩ", "Time (s),HV-E,LV-E", *wide("{t},{a},{b}")],
    "names above": [
        ",HV-E,,LV-E,",
        "t (s),R (MΩ),U (V),R (MΩ),U (V)",
        *wide("{t},{a},990,{b},995"),
    ],
    "own times": ["HV-E,,LV-E,", "t (s),R (MΩ),t (s),R (MΩ)", *wide("{t},{a},{t},{b}")],
    "details and ratios": [
        "Voltage,1 kV,Temperature,20 °C",
        "Time (s),HV-E (MΩ),LV-E (MΩ),TV-E (MΩ)",
        *wide("{t},{a},{b},"),
        "PI,2.5,0.5,",
    ],
    "one not tested": ["Time (s),TV (MΩ),HV-E (MΩ),LV-E (MΩ)", *wide("{t},n/a,{a},{b}")],
    "blocks": ["Winding,Time (s),R (MΩ)", *block("HV-E"), *block("LV-E")],
    "loosely spelt": [
        "Winding,Time (s),R (MΩ)",
        *block("HV-E")[:2],
        *("hv - e.,600,2500", *block("LV-E"), "Total,1380,5310"),
    ],
    "a column for each time": [
        "Winding,R30s (MΩ),R 1 min (MΩ),R 10 min (MΩ),PI",
        *("HV-E,800,1000,2500,2.5", "LV-E,410,400,200,0.5"),
    ],
    "times under a title": [
        "Insulation resistance (MΩ)",
        *("Winding,30 s,1 min,10 min", "HV-E,800,1000,2500", "LV-E,410,400,200"),
    ],
    "interleaved": ["Between,Time (s),R (MΩ)", *wide("HV-E,{t},{a}\nLV-E,{t},{b}")],
    "named once": [
        "Connection,Time (s),R (MΩ)",
        *("HV-E,,", *block("HV-E", ",{t},{r}"), "LV-E,,", *block("LV-E", ",{t},{r}")),
    ],
    "stacked tables": [
        *("HV-E", "Time (s),R (MΩ)", *block("HV-E", "{t},{r}"), ""),
        *("LV-E", "Time (s),R (MΩ)", *block("LV-E", "{t},{r}")),
    ],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_winding_gets_its_own_result(answer, layout):
    document = answer(*LAYOUTS[layout])
    indices = {part["winding"]: part["polarization_index"] for part in document["windings"]}
    assert indices == pytest.approx({"HV-E": 2.5, "LV-E": 0.5})
    assert document["windings"][0]["insulation_resistance"][0]["ohms"] == pytest.approx(1e9)
    assert [alarm["winding"] for alarm in document["alarms"]] == ["LV-E"]


def test_merged_headers_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Time (s)", "Insulation resistance (MΩ)"])
    for row in ([None, *MEGOHMS], *zip(TIMES, *MEGOHMS.values(), strict=True)):
        book.active.append(row)
    book.active.merge_cells("A1:A2")
    book.active.merge_cells("B1:C1")
    book.save(path := tmp_path / "sheet.xlsx")
    indices = {trace.winding: assess(trace).polarization_index for trace in read_traces(path)}
    assert indices == pytest.approx({"HV-E": 2.5, "LV-E": 0.5})


def test_a_sheet_for_each_winding(tmp_path):
    book = openpyxl.Workbook(write_only=True)
    for name, megohms in MEGOHMS.items():
        page = book.create_sheet(name)
        for row in (["Time (s)", "R (MΩ)"], *zip(TIMES, megohms, strict=True)):
            page.append(row)
    book.save(path := tmp_path / "sheet.xlsx")
    traces = read_traces(path, ReadOptions(sheet="all"))
    indices = {trace.winding: assess(trace).polarization_index for trace in traces}
    assert indices == pytest.approx({"HV-E": 2.5, "LV-E": 0.5})


@pytest.mark.parametrize("phases", [("R", "S", "T"), ("U", "V", "W"), ("Phase R", "Phase Y", "N")])
def test_a_phase_is_not_taken_for_a_quantity(sheet, phases):
    header = ",".join(["Time (s)", *(f"{phase} (MΩ)" for phase in phases)])
    traces = read_traces(sheet(header, *wide("{t},{a},{b},{a}")))
    assert tuple(trace.winding for trace in traces) == phases


def test_other_columns_of_one_test_are_no_windings(sheet):
    path = sheet("Time (s),R (MΩ),R at 20 °C (MΩ),Winding (°C)", *wide("{t},{a},{b},{b}"))
    assert assess(read_trace(path)).polarization_index == pytest.approx(2.5)


def test_bare_names_need_a_unit_and_one_winding_can_be_chosen(sheet):
    path = sheet("Time (s),HV-E,LV-E", *wide("{t},{a},{b}"))
    with pytest.raises(InputError, match="--unit resistance=MOhm"):
        read_traces(path)
    units = {"resistance": "MOhm"}
    assert len(read_traces(path, ReadOptions(units=units))) == 2
    with pytest.raises(InputError, match="2 windings"):
        read_trace(path, ReadOptions(units=units))
    chosen = read_trace(path, ReadOptions({"resistance": "LV-E"}, units))
    assert assess(chosen).polarization_index == pytest.approx(0.5)


def test_the_alarm_leads_the_text_and_is_in_the_table_and_the_plot(hipot, sheet, tmp_path):
    out, plot = tmp_path / "out.csv", tmp_path / "plot.svg"
    lines = hipot("pdc", sheet(*LAYOUTS["columns"]), "--out", out, "--plot", plot).out.splitlines()
    assert lines[0].endswith("LV-E")
    assert lines[1].startswith("ALARM")
    rows = csv.DictReader(out.read_text("utf-8-sig").splitlines())
    assert {row["winding"]: bool(row["alarm"]) for row in rows} == {"HV-E": False, "LV-E": True}
    assert "ALARM" in plot.read_text()


@pytest.mark.parametrize(
    ("header", "early", "late", "gigohms"),
    [
        ("R (GΩ)", 250, ">1000", 1000),
        ("R (GΩ)", 250, "> 2 TΩ", 2000),
        ("R (GΩ)", 250, "≥1000", 1000),
        ("R (GΩ)", 250, "1000+", 1000),
        *(("R (GΩ)", 250, word, 250) for word in ("OL", "∞", "inf", "Over range", "9.9E+37")),
        ("I (nA)", 4, "<0.5", 2000),
        ("I (nA)", 4, "UR", 250),
    ],
)
def test_a_reading_over_the_range_gives_only_bounds(answer, header, early, late, gigohms):
    document = answer(f"t (s),{header}", f"60,{early}", f"600,{late}")
    assert (document["polarization_index"], document["alarms"]) == (None, [])
    assert document["polarization_index_at_least"] == pytest.approx(gigohms / 250)
    bound = {"time": 600, "ohms": None, "ohms_at_least": pytest.approx(1e9 * gigohms)}
    assert document["insulation_resistance"][1] == bound


@pytest.mark.parametrize("cell", [">1000", "OL"])
def test_two_bounds_give_no_index(answer, hipot, sheet, tmp_path, cell):
    lines = "t (s),R (GΩ)", f"60,{cell}", f"600,{cell}"
    document = answer(*lines)
    assert {value for key, value in document.items() if "index" in key} == {None}
    assert all(entry["ohms"] is None for entry in document["insulation_resistance"])
    assert hipot("pdc", sheet(*lines), "--plot", tmp_path / "plot.png").status == 0


def test_a_bound_is_rounded_to_its_safe_side(hipot, sheet):
    out = hipot("pdc", sheet("t (s),R (GΩ)", "60,501", "600,>1000")).out
    assert "index: at least 1.99." in out


def test_bounds_are_never_fitted(answer):
    def log(cell):
        return "t (s),I (nA)", *map("{},{}".format, LOG_S, map(cell, 1e9 * LOG_A))

    clipped = answer(*log(lambda current: ">3" if current > 3 else current))
    absent = answer(*log(lambda current: "" if current > 3 else current))
    assert clipped["conductivity"] == absent["conductivity"] > 0
    ending = answer(*log(lambda current: "<1.4" if current < 1.4 else current))
    assert (ending["conductivity"], ending["forecast"], ending["alarms"]) == (None, [], [])


@pytest.mark.parametrize(
    ("last_row", "kinds"),
    [("40,0.01", ["collapse"]), ("0,flashover", ["collapse"]), ("0,0", [])],
)
def test_a_short_circuit_is_told_from_the_voltage_going_off(hipot, tmp_path, last_row, kinds):
    rows = "".join(f"{30 * n},2500,{400 + 150 * n}\n" for n in range(1, 6))
    (path := tmp_path / "test.csv").write_text(f"t (s),U (V),R (MOhm)\n{rows}180,{last_row}\n")
    alarms = json.loads(hipot("pdc", path, "--json").out)["alarms"]
    assert [alarm["kind"] for alarm in alarms] == kinds


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ("t (s),H-G (GOhm),X-G\n30,2,3\n60,3,2\n600,6,1\n", "X-G"),
        ("t (s),R (GOhm),Comment\n30,2,\n60,3,\n600,,tripped at 5 min\n", "Comment"),
    ],
)
def test_no_column_that_may_show_a_fault_is_passed_over(hipot, tmp_path, text, header):
    (path := tmp_path / "test.csv").write_text(text)
    refused = hipot("pdc", path, "--voltage", 1000)
    assert (refused.status, f'--ignore "{header}"' in refused.err) == (2, True)
    assert hipot("pdc", path, "--voltage", 1000, "--ignore", header).status == 0


@pytest.mark.parametrize(
    "text",
    [
        "Winding,R30 (GOhm),R60 (GOhm),R600 (GOhm)\nH-G,2,3,7.5\n",
        "t (s),H-G (GOhm),Required (GOhm)\n30,2,1\n60,3,1\n600,7.5,1\n",
    ],
)
def test_times_written_as_r60_and_a_column_of_limits(hipot, tmp_path, text):
    (path := tmp_path / "test.csv").write_text(text)
    document = json.loads(hipot("pdc", path, "--voltage", 1000, "--json").out)
    assert document["polarization_index"] == pytest.approx(2.5)
