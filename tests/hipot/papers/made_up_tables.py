"""Made-up tables of results, each right but for the slips that are planted in it.

In a row, "<" continues the cell at its left and "^" the cell above. `**0.4**` is bold.
"""

from dataclasses import dataclass, field

from scipy import stats

MODELS = ["LSTM", "GRU", "Ridge", "Random forest", "SVR", "TCN", "Naive", "XGBoost", "Our model"]
SITES = ["North", "Harbour", "Quarry", "Airport"]


@dataclass
class MadeUp:
    caption: str
    header: list
    body: list
    slips: list = field(default_factory=list)
    """The printed value of each."""

    def plant(self, row, column, text, printed=None):
        self.body[row][column] = text
        self.slips.append(printed or text.strip("*"))


def _errors(random):
    rmse = random.uniform(0.4, 1.3)
    return rmse, rmse * random.uniform(0.6, 0.85)


def wide_errors(random, slips):
    """Two header rows, row groups, and the best in bold."""
    models = random.sample([name for name in MODELS if " " not in name], 3)
    header = [
        ["Site", "Horizon", *(cell for model in models for cell in (model, "<"))],
        ["^", "^", *["MSE", "MAE"] * 3],
    ]
    body = []
    for site in random.sample(SITES, 3):
        for horizon in ("12", "48", "168", "720")[: len(site) % 2 + 3 if slips == 1 else 4]:
            values = [round(v, 3) for r, m in (_errors(random) for _ in models) for v in (r * r, m)]
            cells = [
                f"**{v:.3f}**" if v == min(values[n % 2 :: 2]) else f"{v:.3f}"
                for n, v in enumerate(values)
            ]
            body.append([site if horizon == "12" else "^", horizon, *cells])
    table = MadeUp("Errors of the forecasts. The best results are in bold.", header, body)
    for row, kind in zip(random.sample(range(len(body)), slips), "mbp", strict=False):
        values = [float(cell.strip("*")) for cell in body[row][2:]]
        worst = max((1, 3, 5), key=values.__getitem__)
        if kind == "m":
            table.plant(row, worst + 2, f"{values[worst - 1] ** 0.5 * 1.3:.3f}")
        elif kind == "b":
            column = max((0, 2, 4), key=values.__getitem__) + 2
            body[row][2::2] = [cell.strip("*") for cell in body[row][2::2]]
            table.plant(row, column, f"**{values[column - 2] + 0.05:.3f}**")
        else:
            table.plant(row, worst + 2, f"0{random.randint(100, 999)}")
    return table


def measures_in_rows(random, slips):
    body = []
    for model in random.sample(MODELS, 4):
        pairs = [_errors(random) for _ in SITES]
        body.append([model, "RMSE", *(f"{10 * rmse:.2f}" for rmse, _ in pairs)])
        body.append(["^", "MAE", *(f"{10 * mae:.2f}" for _, mae in pairs)])
    table = MadeUp("Errors at each site.", [["Method", "Metric", *SITES]], body)
    for row in random.sample(range(1, 8, 2), slips):
        column = random.randrange(2, 6)
        table.plant(row, column, f"{float(body[row - 1][column]) * 1.2:.2f}")
    return table


def spreads(random, slips):
    body = []
    for model in random.sample(MODELS, 6):
        rmse, mae = _errors(random)
        cells = [f"{value:.3f} ± {random.uniform(0.01, 0.04):.3f}" for value in (mae, rmse)]
        body.append([model, *cells, f"{random.uniform(0.7, 0.99):.3f}"])
    table = MadeUp("Scores over five runs.", [["Model", "MAE (°C)", "RMSE (°C)", "R²"]], body)
    for row, column in zip(random.sample(range(6), slips), (1, 3, 1), strict=False):
        wrong = float(body[row][2][:5]) * 1.25
        table.plant(row, column, f"{wrong:.3f} ± 0.021" if column == 1 else "1.083")
    return table


def roots(random, slips):
    body = []
    for model in MODELS:
        rmse, mae = (3 * error for error in _errors(random))
        body.append([model, f"{rmse**2:.4f}", f"{rmse:.4f}", f"{mae:.4f}"])
    table = MadeUp("Errors on the test set.", [["Model", "MSE", "RMSE", "MAE"]], body)
    for row in random.sample(range(9), min(slips, 2)):
        table.plant(row, 2, f"{float(body[row][2]) * 1.1:.4f}")
    return table


def classes(random, slips):
    body = []
    for model in MODELS:
        p, r, a = (random.uniform(60, 98) for _ in range(3))
        body.append([model, *(f"{value:.2f}" for value in (a, p, r, 2 * p * r / (p + r)))])
    header = [["Classifier", "Accuracy (%)", "Precision (%)", "Recall (%)", "F1 (%)"]]
    table = MadeUp("Detection of faults.", header, body)
    for row, column in zip(random.sample(range(9), slips), (4, 1, 4), strict=False):
        wrong = float(body[row][4]) + random.choice((-3, 2)) if column == 4 else 104.27
        table.plant(row, column, f"{wrong:.2f}")
    return table


def shares(random, slips):
    sizes = [random.randint(90, 400) for _ in range(2)]
    names = ["Overheating", "Arcing", "Partial discharge", "Wet paper", "Sludge", "Leaks"]
    counts = [[random.randint(size // 8, size // 2) for size in sizes] for _ in names]
    body = [
        [name, *(f"{n} ({100 * n / size:.1f}%)" for n, size in zip(numbers, sizes, strict=True))]
        for name, numbers in zip(names, counts, strict=True)
    ]
    header = [["Finding", f"Rural (n = {sizes[0]})", f"Urban (n = {sizes[1]})"]]
    table = MadeUp("Findings at inspection.", header, body)
    for column in range(min(slips, 2)):
        row = random.randrange(6)
        wrong = f"{100 * counts[row][column] / sizes[column] - 4:.1f}"
        table.plant(row, column + 1, f"{counts[row][column]} ({wrong}%)", wrong)
    return table


def totals(random, slips):
    counts = [[random.randint(20, 900) for _ in range(4)] for _ in SITES]
    body = [[site, *map(str, numbers)] for site, numbers in zip(SITES, counts, strict=True)]
    body.append(["Total", *(str(sum(numbers)) for numbers in zip(*counts, strict=True))])
    table = MadeUp("Number of samples.", [["Site", "Spring", "Summer", "Autumn", "Winter"]], body)
    if slips:
        column = random.randrange(1, 5)
        table.plant(4, column, str(int(body[4][column]) + random.choice((-10, 9, 100))))
    return table


def averages(random, slips):
    values = [[random.uniform(1, 9) for _ in SITES] for _ in MODELS]
    body = [
        [model, *(f"{value:.2f}" for value in (*numbers, sum(numbers) / 4))]
        for model, numbers in zip(MODELS, values, strict=True)
    ]
    table = MadeUp("Percentage error at each site.", [["Model", *SITES, "Average"]], body)
    for row in random.sample(range(9), min(slips, 2)):
        table.plant(row, 5, f"{float(body[row][5]) - 0.3:.2f}")
    return table


def gains(random, slips):
    body = []
    for number in range(1, 7):
        old = random.uniform(2, 9)
        new = old * random.uniform(0.6, 0.9)
        body.append([f"Unit {number}", f"{old:.3f}", f"{new:.3f}", f"{100 - 100 * new / old:.1f}%"])
    table = MadeUp("Peak error.", [["Unit", "Baseline", "Ours", "Improvement"]], body)
    if slips:
        row = random.randrange(6)
        table.plant(row, 3, f"{float(body[row][3][:-1]) + 5:.1f}%")
    return table


def t_tests(random, slips):
    body = []
    for name in ("Acidity", "Water", "Colour", "Tension", "Furan", "Load", "Age"):
        t, freedom = random.uniform(0.5, 2.6), random.randint(15, 90)
        body.append([name, f"{t:.2f}", str(freedom), f"{2 * stats.t.sf(t, freedom):.3f}"])
    table = MadeUp("Tests of the difference.", [["Variable", "t", "df", "p-value"]], body)
    for row in random.sample(range(7), min(slips, 2)):
        table.plant(row, 3, f"{float(body[row][3]) / 4:.3f}")
    return table


def repeats(random, slips):
    grid = [[str(a), str(b), kind] for a in (1, 2, 3) for b in (32, 64) for kind in ("Adam", "SGD")]
    body = [[str(n), *numbers, f"{random.uniform(1, 4):.3f}"] for n, numbers in enumerate(grid, 1)]
    table = MadeUp("Search of settings.", [["No.", "Layers", "Units", "Optimiser", "RMSE"]], body)
    if slips:
        body[9][1:4] = body[4][1:4]
        table.plant(9, 4, f"{float(body[4][4]) + 0.7:.3f}")
    return table


KINDS = [
    wide_errors, measures_in_rows, spreads, roots, classes, shares, totals, averages, gains,
    t_tests, repeats,
]  # fmt: skip
