"""Text tables as people and spreadsheets save them."""

import csv
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from explicit_da_ros.arrays import Floats
from explicit_da_ros.errors import InputError
from explicit_da_ros.recordings.csv_output import FORMULA
from explicit_da_ros.recordings.limits import MAX_TABLE_BYTES

SEPARATORS = (",", ";", "\t", "|", " ")
HEADER_WITHIN = 1 << 16  # characters; titles and comments may come before the header
SURPLUS = "surplus cells"
NOT_GIVEN = ("", "na", "n/a", "nan", "null", "none", "-")
# Units that a header may repeat, as in `x (m)`. Any other unit makes it another column.
OWN_UNITS = "(s|sec|seconds|m|metres|meters|rad|radians|hz)"
GROUPING = r"[\s\u00a0\u202f'\u2019](?=\d{3})"  # 1 234.5 and 1'234.5


@dataclass(frozen=True)
class Table:
    """Cells under lower-case column names. The index is the line number in the file."""

    path: Path
    cells: pd.DataFrame
    separator: str

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    def fault(self, row: int, reason: str) -> InputError:
        return InputError(f"{self.path}, line {self.cells.index[row]}: {reason}")

    def text(self, column: str, required: bool = True) -> NDArray[Any]:
        """A column that was read as text, without the apostrophe that guards a formula."""
        if column not in self:
            return np.full(len(self.cells), "", dtype=object)
        codes, distinct = pd.factorize(self.cells[column].fillna(""))
        cleaned = np.array([re.sub(f"^'(?={FORMULA})", "", cell.strip()) for cell in distinct], dtype=object)
        if required and (empty := (cleaned == "")[codes]).any():
            raise self.fault(int(empty.argmax()), f"{column} is empty")
        return cleaned[codes]

    def names(self, column: str, required: bool = True) -> NDArray[Any]:
        """Text that is compared, with one spelling for each accent and space."""
        codes, distinct = pd.factorize(self.text(column, required))
        spellings = [unicodedata.normalize("NFC", name).replace("\u00a0", " ") for name in distinct]
        return np.array(spellings, dtype=object)[codes]

    def numbers(self, required: Sequence[str], optional: Sequence[str] = ()) -> dict[str, Floats]:
        """Columns of finite numbers. An optional one is NaN where it is empty or absent."""
        present = [column for column in (*required, *optional) if column in self]
        spelt = {
            column: self.cells[column].fillna("").astype(str).str.strip()
            for column in present
            if self.cells[column].dtype.kind not in "iuf"
        }
        decimal = self._decimal_mark(spelt, present)
        found: dict[str, Floats] = {column: np.full(len(self.cells), np.nan) for column in optional}
        for column in present:
            if column in spelt:
                values = _parse_numbers(spelt[column], decimal)
                given = ~spelt[column].str.lower().isin(NOT_GIVEN).to_numpy()
            else:
                values = self.cells[column].to_numpy(float)
                given = ~np.isnan(values)
                if decimal == "," and (dotted := values % 1 > 0).any():
                    reason = f"{column} has a point where other numbers have a decimal comma"
                    raise self.fault(int(dotted.argmax()), f"{reason}; leave out thousands separators")
            if (bad := ~np.isfinite(values) & (given | (column in required))).any():
                row = int(bad.argmax())
                cell = f"{str(self.cells[column].iloc[row])[:40]!r}" if given[row] else "empty or NaN"
                raise self.fault(row, f"{column} is {cell}; it must be a finite number")
            found[column] = values
        return found

    def _decimal_mark(self, spelt: Mapping[str, pd.Series], columns: Sequence[str]) -> str:
        """The file's one decimal mark, from the cells that can be read in only one way."""
        if not spelt:
            return "."
        cells = pd.concat(spelt.values())
        doubtful = cells.str.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
        commas = (~doubtful & cells.str.fullmatch(r"[^,]*,\d+([eE][-+]?\d+)?|.*\d\.\d{3}\.\d{3}")).sum()
        points = (~doubtful & cells.str.fullmatch(r"[^.]*\.\d+([eE][-+]?\d+)?|.*\d,\d{3},\d{3}")).sum()
        points += sum((self.cells[name] % 1 > 0).sum() for name in columns if name not in spelt)
        if commas or points:
            return "," if commas > points else "."
        unclear = cells[doubtful & cells.str.contains(",")]
        if len(unclear) and self.separator != ";":
            raise InputError(
                f"{self.path}, line {unclear.index[0]}: the comma in {unclear.iloc[0]!r} could mark decimals "
                "or thousands; save the file with decimal points and no thousands separators"
            )
        return "," if len(unclear) else "."


def _parse_numbers(cells: pd.Series, decimal: str) -> Floats:
    """NaN for whatever is no number under that decimal mark."""
    thousands = "," if decimal == "." else "."
    cells = cells.str.replace("\u2212", "-").str.replace(re.compile(GROUPING), "", regex=True)
    grouped = cells.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(\{thousands}\d{{3}})+(\{decimal}\d*)?")
    cells = cells.where(grouped | ~cells.str.contains(thousands, regex=False), "")
    cells = cells.str.replace(thousands, "", regex=False).str.replace(decimal, ".", regex=False)
    return pd.to_numeric(cells, errors="coerce").to_numpy(float)


def read_table(
    path: Path,
    layouts: Sequence[Sequence[str]],
    text: Collection[str],
    headless: Sequence[Sequence[str]] = (),
) -> Table:
    """Read the table whose header has all the columns of one of `layouts`.

    The `text` columns are kept as written. A file of bare numbers takes the `headless` names of its width.
    """
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_TABLE_BYTES >> 30} GiB; split it")
    try:
        with path.open(encoding="utf-8-sig") as file:
            skipped, separator, names = _find_header(path, file.read(HEADER_WITHIN), layouts, headless)
            file.seek(0)
            for _ in range(skipped):
                file.readline()
            with warnings.catch_warnings():
                # Mixed columns are parsed by `Table.numbers`, and surplus cells are refused below.
                warnings.simplefilter("ignore", (pd.errors.DtypeWarning, pd.errors.ParserWarning))
                cells = pd.read_csv(
                    file,
                    sep=r"\s+" if separator == " " else separator,
                    names=[*names, SURPLUS],
                    index_col=False,
                    dtype={name: object for name in names if name in text},
                    keep_default_na=False,
                    na_values=[""],
                    skipinitialspace=True,
                    skip_blank_lines=False,
                )
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from error
    except (pd.errors.ParserError, csv.Error) as error:
        raise InputError(
            f"{path} is a damaged table; counting from its first row: {error}".strip()
        ) from error
    cells.index = cells.index + skipped + 1
    table = Table(path, _data_rows(cells), separator)
    if (surplus := table.cells[SURPLUS].notna().to_numpy()).any():
        raise table.fault(int(surplus.argmax()), f"more cells than the {len(names)} columns")
    for column in table.cells.select_dtypes(["object", "string"]):
        # An unclosed quote swallows whole rows, up to the next one.
        rows_within = [
            cell
            for cell in table.cells[column].dropna().unique()
            if "\n" in str(cell) and cell.partition("\n")[2].count(separator) >= len(names) - 1
        ]
        if rows_within:
            row = int((table.cells[column] == rows_within[0]).to_numpy().argmax())
            raise table.fault(row, f"a quote in {column} is not closed, and hides the next rows")
    if table.cells.empty:
        raise InputError(f"{path} has no rows")
    return table


def _column_name(cell: str) -> str:
    return re.sub(
        r"[\s-]+", "_", re.sub(rf"\s*[(\[]{OWN_UNITS}[)\]]$", "", cell.lower().strip().lstrip("# "))
    )


def _find_header(
    path: Path, start: str, layouts: Sequence[Sequence[str]], headless: Sequence[Sequence[str]]
) -> tuple[int, str, list[str]]:
    """The number of lines before the first row, the separator, and the columns' names."""
    closest: list[str] = []
    widths: set[tuple[str, int]] = set()  # numbers under a header of their own width are not bare
    for number, line in enumerate(start.replace("\0", "?").split("\n")):
        for separator in SEPARATORS:
            spaced = " ".join(line.split()) if separator == " " else line
            cells = next(csv.reader([spaced], delimiter=separator, skipinitialspace=True), [])
            names = [_column_name(cell) for cell in cells]
            for layout in layouts:
                if set(layout) <= set(names):
                    counts = Counter(names)
                    if twice := [name for name in layout if counts[name] > 1]:
                        raise InputError(f"{path}, line {number + 1}: two columns are named {twice[0]}")
                    unique = [name if counts[name] == 1 else f"{name}.{k}" for k, name in enumerate(names)]
                    return number + 1, separator, unique
            for layout in () if (separator, len(cells)) in widths else headless:
                if len(layout) == len(cells) and all(re.fullmatch(r"[-+\d.,eE]+", c) for c in cells[:6]):
                    return number, separator, list(layout)
            widths.add((separator, len(cells)))
            if len(set(names) & set(layouts[0])) > len(set(closest) & set(layouts[0])):
                closest = names
    missing = [name for name in layouts[0] if name not in closest]
    found = f"; its header has {', '.join(closest)[:200]}" if closest else ""
    raise InputError(
        f"{path} needs the columns {', '.join(layouts[0])}, but lacks {', '.join(missing)}{found}"
    )


def _data_rows(cells: pd.DataFrame) -> pd.DataFrame:
    """Drop empty rows, a row of units, comment lines, and headers repeated by joining files."""
    keep = cells.notna().any(axis=1)
    top = cells.head(1).dropna(axis=1).to_numpy().ravel()
    if len(top) and all(
        re.fullmatch(rf"[(\[]?({OWN_UNITS}|-)[)\]]?", str(cell).strip().lower()) for cell in top
    ):
        keep.iloc[0] = False
    first = cells.iloc[:, 0]
    if first.dtype.kind not in "iuf":
        name, second = cells.columns[:2]
        headers = [
            cell for cell in first.dropna().unique() if _column_name(str(cell).lstrip("\ufeff")) == name
        ]
        comments = first.astype(str).str.match(r"#(\s|$)|```")
        keep &= ~(first.isin(headers) & (cells[second].notna() | (second == SURPLUS))) & ~comments
    return cells if keep.all() else cells[keep]
