"""A spec is loaded as it is written, or refused with the line and remedy of its mistake."""

import random
import re
from pathlib import Path

import pytest

from hipot.errors import InputError
from hipot.grading.pipeline import load_specs
from hipot.spec import document
from hipot.spec.loader import build_spec, load_spec, with_assumptions

SPEC = """\
format: 1
id: demo
title: Demo
assumptions:
  limit: {value: 200, why: usual, alternatives: [250]}
numbers:
  n: {printed: 2, where: Abstract, exact: true}
equations:
  half:
    where: Eq 1
    formula: x / 2
    inputs: {x: {range: [0, 1]}}
tables:
  units:
    where: Table 1
    columns: [unit, dp, rest]
    rows:
      - [1, 110.60, 55.30]
      - [2, 400, 200]
claims:
  - id: life
    where: Table 1
    for_each: units
    check: rest == half(dp)
"""
EVERY_BLOCK = Path(__file__).with_name("every_block.yaml")


@pytest.fixture
def write(tmp_path):
    (tmp_path / "demo").mkdir()

    def write(text, name="demo.spec.yaml"):
        file = tmp_path / "demo" / name
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return file

    return write


def refusal(file):
    with pytest.raises(InputError) as caught:
        load_specs([file])
    return str(caught.value)


def changed(old, new, text=SPEC):
    assert old in text
    return text.replace(old, new, 1)


def before_claims(line):
    return "claims:", f"{line}\nclaims:"


MISTAKES = [
    ("half(dp)", "half(dpp)", 24, 'uses "dpp", which table "units" lacks. Did you mean "dp"?'),
    ("half(dp)", "haf(dp)", 24, 'Did you mean "half"?'),
    ("half(dp)", "half(dp, 2)", 24, "half(x) is given 2"),
    ("half(dp)", "log(dp)", 24, "ln for the natural logarithm, or log10"),
    ("half(dp)", "log10(dp, 2)", 24, "log10() does not take 2"),
    ("half(dp)", "p_from_r(dp)", 24, "p_from_r() does not take 1"),
    ("half(dp)", "dp^2", 24, "a power as **"),
    ("half(dp)", "half(dp", 24, "brackets do not match"),
    ("half(dp)", "units.dpp", 24, 'Did you mean "dp"?'),
    ("rest ==", "rest =", 24, "equality as =="),
    ("rest == ", "", 24, "must compare with =="),
    ("x / 2", "y = x / 2", 11, "only the right-hand side"),
    ("x / 2", "2 x", 11, "each product with *"),
    ("x / 2", "x(1 - x)", 11, "x * (...)"),
    ("x / 2", "2 \u00d7 x", 11, 'Write "\u00d7" with the signs'),
    ("x / 2", "y / 2", 11, 'not among its "inputs"'),
    ("x / 2", "half(x)", 9, "in a circle"),
    ("    for_each: units\n", "", 23, 'add "for_each: units"'),
    ("for_each:", "foreach:", 23, 'Did you mean "for_each"?'),
    ("for_each: units", "for_each: unit", 23, 'Did you mean "units"?'),
    ("for_each: units", "kind: untestible", 23, 'Did you mean "untestable"?'),
    ("for_each: units", "needs: data", 23, 'goes with "kind: untestable"'),
    ("    where: Table 1\n    for", "    for", 21, '"where" is missing in "life"'),
    ("  - id: life", "    id: life", 20, '"- " before each item'),
    ("    check", "check", 24, "Check its indentation"),
    ("    check", "     check", 24, "line up keys"),
    ("    check", "\tcheck", 24, "Indent with spaces"),
    ("claims:", "claim:", 20, 'Did you mean "claims"?'),
    ("title: Demo", "title: Demo: a study", 3, 'Quote text that holds ": "'),
    ("title: Demo", "title:Demo", 3, "space after the colon"),
    ("title: Demo", "title:", 3, "but is empty"),
    ("title: Demo", 'title: "Demo', 3, "Close the quote"),
    ("title: Demo", "title: [Demo]", 3, "Put it in quotes"),
    ("title: Demo", "title: *Demo*", 3, "starts with *"),
    ("title: Demo", "title: !!python/name:os.getcwd", 3, "no YAML tags"),
    ("title: Demo\n", "", 1, '"title" is missing'),
    ("55.30]", "55.30", 18, "Close the bracket"),
    ("55.30]", "55,30]", 18, "4 cells for 3 columns"),
    ("55.30]", "55.3O]", 18, '"55.3O" in column "rest" is not a number'),
    ("why: usual", "why: usual, I think", 5, "quote text that holds a comma"),
    ("printed: 2,", "printed: two,", 7, "not a number such as"),
    ("{printed: 2, where: Abstract, exact: true}", "2", 7, "{printed: ..., where: ...}"),
    ("exact: true", "exact: ture", 7, "true or false"),
    ("[0, 1]", "[1, 0]", 12, "[lowest, highest]"),
    ("[0, 1]", "0-1", 12, "a list"),
    ("dp, rest]", "dp, life left]", 16, 'such as "life_left"'),
    ("dp, rest]", "dp, dp]", 16, "already used"),
    ("{x:", "{lambda:", 12, 'write "lambda_"'),
    ("id: demo", "id: ../demo", 2, "must be an id"),
    ("id: demo", "id: Report", 2, "taken by the summary page"),
    ("id: life", "id: ../life", 21, "must be an id"),
    ("format: 1", "format: 3", 1, "needs a newer hipot"),
    ("value: 200", "value: 1e999", 5, "too large"),
    (*before_claims("tolerance: 5"), 20, "such as 0.5%"),
    (*before_claims("---"), 20, "a second YAML document"),
    (*before_claims("models: {m: {label: a, where: b, layer: []}}"), 20, 'mean "layers"?'),
    (*before_claims("models: {m: {label: a, where: b, layers: [$limt]}}"), 20, 'mean "limit"?'),
    (*before_claims("experiments: {e: {kind: oil-temp}}"), 20, '"oil-temperature"?'),
    (*before_claims("experiments: {e: {kind: fleet, settings: {epoch: 2}}}"), 20, '"epochs"?'),
]


@pytest.mark.parametrize(("old", "new", "line", "remedy"), MISTAKES)
def test_a_usual_mistake_is_named_with_its_line_and_remedy(write, old, new, line, remedy):
    file = write(changed(old, new))
    first = refusal(file).splitlines()[0]
    assert first.startswith(f"{file}:{line}: ")
    assert remedy in first


@pytest.mark.parametrize(
    ("old", "new", "remedy"),
    [
        ("models: [lstm", "models: [lsmt", 'no model "lsmt". Did you mean "lstm"?'),
        ("{rmse: {metric: rmse}}", "{rmse: {}}", "need a metric"),
        ("experiment: oil", "experiment: oils", 'Did you mean "oil"?'),
        ("rests_on: [units]", "rests_on: [unit]", 'Did you mean "units"?'),
        ("{epochs: 1}", "{epochs: 0}", "epochs: should be greater"),
    ],
)
def test_a_mistake_in_a_rerun_is_found_before_any_training(write, old, new, remedy):
    assert remedy in refusal(write(changed(old, new, EVERY_BLOCK.read_text())))


def test_several_mistakes_are_listed_together(write):
    text = changed("exact: true", "exakt: true", changed("for_each:", "foreach:"))
    assert re.findall(r"yaml:(\d+):", refusal(write(text))) == ["7", "23"]


def test_scalars_mean_what_they_say(write):
    text = changed("value: 200", "value: 1e+10", changed("[2, 400,", "[no, 400,"))
    spec = load_spec(write(changed("[250]", "[no, 010]", text)))
    assert spec.assumptions["limit"].value == 1e10
    assert spec.assumptions["limit"].alternatives == ["no", 10]
    assert spec.tables["units"].rows == [["1", "110.60", "55.30"], ["no", "400", "200"]]


def test_a_column_of_labels_may_have_blanks(write):
    text = changed("110.60", "kraft", changed("400", "null"))
    assert load_spec(write(text)).tables["units"].rows[0][1] == "kraft"


def test_a_duplicate_key_names_both_lines(write):
    file = write(SPEC + "title: Again\n")
    assert refusal(file) == f'{file}:25: "title" is given twice, here and at {file}:3.'


def test_merge_keys_fill_in_what_a_mapping_lacks(write):
    text = changed("- id: life", "- &first\n    id: life") + "  - {id: again, <<: *first}\n"
    first, second = load_spec(write(text)).claims
    assert (second.id, second.check) == ("again", first.check)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(write, encoding):
    text = changed("Demo", "D\u00e9mo").replace("\n", "\r\n")
    assert load_spec(write(text.encode(encoding))).title == "D\u00e9mo"


def test_another_encoding_is_refused_at_its_line(write):
    file = write(changed("Demo", "D\u00e9mo").encode("cp1252"))
    assert refusal(file).startswith(f"{file}:3: this is not plain UTF-8")


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("__import__('os').getcwd()", "only a function of the formula language"),
        ("open('notes.txt')", 'no function or equation "open"'),
        ("x.__class__", "not a name that a formula may use"),
        ("9**9**9", "too large"),
        ("(y for y in x)", "not part of the formula language"),
        ("-" * 100 + "x", "nested deeper"),
        ("x" + " + x" * 1000, "longer than the limit"),
    ],
    ids=lambda text: text[:20],
)
def test_a_formula_is_only_arithmetic(write, formula, cause):
    file = write(changed("x / 2", formula))
    assert re.match(rf"{re.escape(str(file))}:11: .*{cause}", refusal(file))


def aliases(first, width, levels):
    lines = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * width)}]" for n in range(1, levels)]
    return "\n".join([f"a0: &a0 {first}", *lines])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param(aliases("x", 10, 12), "with aliases expanded", id="many values"),
        pytest.param(aliases("x" * 100_000, 10, 5), "with aliases expanded", id="long text"),
        pytest.param(aliases("x", 1, 900), "nested deeper", id="chain of aliases"),
        pytest.param("a: &a [*a]", "no complete anchor", id="loop"),
        pytest.param("a: " + "[" * 100_000, "nested deeper", id="brackets"),
        pytest.param("#" * (document.MAX_BYTES + 1), "larger than the limit", id="size"),
        pytest.param("", "a spec is a mapping", id="empty"),
        pytest.param("claims: []", "name the *.spec.yaml that includes it", id="a part"),
    ],
)
def test_what_cannot_be_a_spec_is_refused(write, text, cause):
    assert cause in refusal(write(text))


def test_parts_join_and_keep_their_own_lines(write):
    main, _, claims = SPEC.partition("claims:")
    file = write(main + "include: [claims.yaml]\n")
    part = write("claims:" + claims, "claims.yaml")
    assert [claim.id for claim in load_spec(file).claims] == ["life"]
    write("claims:" + changed("(dp)", "(dq)", claims), "claims.yaml")
    assert refusal(file).startswith(f"{part}:5: ")
    write("numbers:\n  n: {printed: 3, where: Title}", "claims.yaml")
    assert refusal(file) == f'{part}:2: "n" is given twice, here and at {file}:7.'
    write("include: [claims.yaml]", "claims.yaml")
    assert "only the main file may include" in refusal(file)


@pytest.mark.parametrize("use", ["include: ['{}']", "tables: {{t: {{where: T, csv: '{}'}}}}"])
@pytest.mark.parametrize("name", ["../other", "sub/../../other", "absolute", "link"])
def test_a_spec_reads_nothing_outside_its_folder(write, tmp_path, use, name):
    (other := tmp_path / "other").write_text("private,words\n1,2\n")
    (tmp_path / "demo" / "link").symlink_to(other)
    line = use.format(other if name == "absolute" else name)
    message = refusal(write(f"format: 1\nid: demo\ntitle: Demo\n{line}\n"))
    assert re.fullmatch(r".*yaml:4: .* is outside the folder of the spec\.", message)


@pytest.mark.parametrize("name", ["claim.yaml", "x" * 5000, "loop", "."], ids=lambda n: n[:10])
def test_a_part_that_is_no_file(write, tmp_path, name):
    (tmp_path / "demo" / "loop").symlink_to("loop")
    assert "there is no file" in refusal(write(f"{SPEC}include: {name}\n"))


def test_an_override_reaches_the_models_and_keeps_the_old_value_as_an_alternative():
    spec = with_assumptions(load_spec(EVERY_BLOCK), {"units": 8})
    assert spec.models["lstm"].layers[0] == {"lstm": 8}
    assert spec.experiments["oil"].settings["forecast"] == {"lookback": 8}
    assert spec.assumptions["units"].alternatives == [4]
    assert spec.place("claims", 0).file == EVERY_BLOCK
    with pytest.raises(InputError, match="takes a value like 8"):
        with_assumptions(spec, {"units": "many"})


WRONG = ["", "true", "[]", "{}", "-1", "0", "1e999", "2.5", "text", "$nope", "[[1]]", "{a: {}}"]


def mangled(text, rng):
    """One node deleted, swapped for another, or mistyped."""
    nodes = list(re.finditer(r"\[[^\[\]]*\]|\{[^{}]*\}|[^\s:,\[\]{}-][^:,\[\]{}\n]*", text))
    node = rng.choice(nodes + list(re.finditer(r"(?m)^.*\n", text)))
    typo = node[0][: rng.randrange(len(node[0]))] + rng.choice("x:,'[ ") + node[0][-1]
    new = rng.choice(["", rng.choice(nodes)[0], rng.choice(WRONG), rng.choice(WRONG), typo])
    return text[: node.start()] + new + text[node.end() :]


@pytest.mark.parametrize("seed", range(4))
def test_a_mangled_spec_passes_or_is_refused_at_a_line(write, hipot, seed):
    rng, text, statuses = random.Random(seed), EVERY_BLOCK.read_text(), set()
    for _ in range(60):
        file = write(mangled(text, rng))
        result = hipot("check", file)
        statuses.add(result.status)
        assert result.status == 0 or re.match(rf"{re.escape(str(file))}:\d+: ", result.err)
    assert statuses == {0, 2}


@pytest.mark.parametrize("command", ["check", "run"])
def test_an_alternative_that_cannot_run_is_refused_before_any_training(hipot, write, command):
    file = write(changed("alternatives: [8]", "alternatives: [0]", EVERY_BLOCK.read_text()))
    status, _, err = hipot(command, file)
    assert (status, '"units" cannot be 0' in err) == (2, True)


def test_a_spec_in_memory_is_checked_as_one_in_a_file_is() -> None:
    table = {"where": "Table 1", "columns": ["name", "a"], "rows": [["x; y", "1.50"]]}
    claim = {"id": "positive", "where": "Table 1", "for_each": "t", "check": "a > 0"}
    contents = {"id": "paper", "title": "A paper", "tables": {"t": table}, "claims": [claim]}
    assert build_spec(contents, Path("paper.pdf")).tables["t"].rows == [["x; y", "1.50"]]
    with pytest.raises(InputError, match=r'paper\.pdf.*"b"'):
        build_spec(contents | {"claims": [claim | {"check": "b > 0"}]}, Path("paper.pdf"))
