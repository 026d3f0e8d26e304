import pytest


@pytest.fixture
def file(tmp_path):
    def write(content, name="t.csv"):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def workbook(tmp_path):
    def save(merge=(), hidden=(), **sheets):
        book = pytest.importorskip("openpyxl").Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            sheet.sheet_state = "hidden" if name in hidden else "visible"
            for row in rows:
                sheet.append(row)
            for cells in merge:
                sheet.merge_cells(cells)
        book.save(tmp_path / "t.xlsx")
        return tmp_path / "t.xlsx"

    return save
