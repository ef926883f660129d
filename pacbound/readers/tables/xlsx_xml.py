"""What calamine does not tell of a sheet: its uncomputed formulas, and its size."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from xml.parsers import expat

from pacbound.errors import FileError
from pacbound.readers.files import limits
from pacbound.readers.files.archive import Archive
from pacbound.readers.files.source import refusing_damage

WORKBOOK_MEMBER = "xl/workbook.xml"

_RELATIONS_MEMBER = "xl/_rels/workbook.xml.rels"
_LAST_ROW = 2**20
_CELL = re.compile(r"([A-Za-z]+)\$?(\d{1,18})")
_COLUMN_LETTERS = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)\d""")
_ROW_NUMBER = re.compile(rb"""\sr\s*=\s*["'][A-Za-z]*(\d{1,18})""")
_TYPED_CELL = re.compile(rb"""<c r="[A-Z]+(\d{1,7})"[^<>]* t="(?:inlineStr|str|s|e)\"""")
_FORMULA = re.compile(rb"[<:]f[\s/>]")


class Area(NamedTuple):
    """A rectangle of cells. A1 is in row 1 and column 1."""

    rows: range
    columns: range


def rows_of(areas: Iterable[Area]) -> Iterator[tuple[int, Area]]:
    """Yield each row that some areas cover, once however they overlap, with one of its areas."""
    done = 0
    for area in sorted(areas, key=lambda area: area.rows.start):
        yield from ((row, area) for row in range(max(area.rows.start, done), area.rows.stop))
        done = max(done, area.rows.stop)


class WorkbookXml:
    """The XML of a workbook. One that is not safe to load is refused."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._last_typed_rows: dict[str, int] = {}
        self._members: dict[str, str] = {}
        #: Whether the workbook itself says that its saved results may not be computed.
        self._awaits_calculation = False
        archive.source.check_whole(0)
        for member in archive.members:
            if member.lower().endswith((".xml", ".rels")):
                self._require_safe_to_load(member)
        with refusing_damage(archive.source.name, "Excel workbook"):
            self._read_index()

    def last_typed_row(self, title: str) -> int:
        """Return the last row of a one-column sheet with text or an error, however empty."""
        return self._last_typed_rows.get(self._members.get(title, ""), 0)

    def uncomputed_formulas(self, title: str) -> list[Area]:
        """Return the cells of a sheet whose formulas were never computed, or refuse it."""
        cells = _SheetCells(self._awaits_calculation)
        with refusing_damage(self._archive.source.name, "Excel workbook"):
            content = self._archive.read(self._members[title])
            if _FORMULA.search(content):
                cells.parse(content)
        return cells.uncomputed

    def _require_safe_to_load(self, member: str) -> None:
        """Refuse a DTD, and a cell so far out that calamine would run out of memory."""
        name = self._archive.source.name
        content = self._archive.read(member)
        if b"<!DOCTYPE" in content:
            raise FileError(f"{name} holds XML with a DTD: save it again from Excel, or as CSV")
        columns = {letters.decode() for letters in set(_COLUMN_LETTERS.findall(content))}
        width = max(map(_column_number, columns), default=0)
        height = max(map(int, _ROW_NUMBER.findall(content)), default=0)
        if width * height > limits.MAX_SHEET_CELLS:
            raise FileError(
                f"{name} has a sheet that spans more than the limit of "
                f"{limits.MAX_SHEET_CELLS:,} cells: clear stray cells, or save it as CSV"
            )
        if width == 1:
            self._last_typed_rows[member] = max(map(int, _TYPED_CELL.findall(content)), default=0)

    def _read_index(self) -> None:
        """Learn which member holds each sheet, and whether the workbook awaits a calculation."""
        spellings = {member.lower(): member for member in self._archive.members}
        targets: dict[str, str] = {}

        def start(tag: str, attributes: dict[str, str]) -> None:
            tag = _without_prefix(tag)
            values = {_without_prefix(key): value for key, value in attributes.items()}
            if tag == "Relationship":
                path = posixpath.normpath(posixpath.join("/xl", values["Target"])).lower()
                # Some writers give the path from the archive's root, without a slash.
                member = spellings.get(path[1:]) or spellings.get(values["Target"].lower(), "")
                targets[values["Id"]] = member
            elif tag == "sheet":
                self._members[values["name"]] = targets.get(values.get("id", ""), "")
            elif tag == "calcPr":
                on_load = values.get("fullCalcOnLoad")
                on_save = values.get("calcOnSave")
                self._awaits_calculation = on_load in ("1", "true") or on_save in ("0", "false")

        for member in (spellings[_RELATIONS_MEMBER], WORKBOOK_MEMBER):
            parser = _parser_without_dtd()
            parser.StartElementHandler = start
            parser.Parse(self._archive.read(member), True)


class _SheetCells:
    """Collects uncomputed formulas as the parser meets them."""

    def __init__(self, awaits_calculation: bool) -> None:
        self.uncomputed: list[Area] = []
        self._awaits_calculation = awaits_calculation
        self._row = 0
        self._column = 0
        self._cell: dict[str, str] = {}
        self._formula: Area | None = None
        self._value: str | None = None
        self._text = ""

    def parse(self, content: bytes) -> None:
        """Read the XML of a sheet."""
        parser = _parser_without_dtd()
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._characters
        parser.Parse(content, True)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = _without_prefix(tag)
        self._text = ""
        if tag == "c":
            # A row or cell that does not give its place follows the one before it.
            place = _CELL.fullmatch(attributes.get("r", ""))
            self._row = int(place[2]) if place else self._row
            self._column = _column_number(place[1]) if place else self._column + 1
            self._cell = attributes
            self._formula = None
            self._value = None
        elif tag == "row":
            self._row = int(attributes.get("r", self._row + 1))
            self._column = 0
        elif tag == "f" and attributes.get("t") == "array" and "ref" in attributes:
            self._formula = _area(attributes["ref"])
        elif tag == "f":
            row = self._row
            column = self._column
            self._formula = Area(range(row, row + 1), range(column, column + 1))

    def _characters(self, text: str) -> None:
        self._text += text

    def _end(self, tag: str) -> None:
        tag = _without_prefix(tag)
        if tag in ("v", "t"):
            self._value = self._text.strip()
        elif tag == "c" and self._formula and self._is_uncomputed():
            self.uncomputed.append(self._formula)

    def _is_uncomputed(self) -> bool:
        if self._awaits_calculation:
            return self._value in (None, "", "0")  # XlsxWriter saves 0 for every formula.
        return not self._value and self._cell.get("t") not in ("str", "inlineStr")


def _parser_without_dtd() -> expat.XMLParserType:
    def refuse_dtd(*_: object) -> None:
        raise ValueError("it holds XML with a DTD")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = refuse_dtd
    return parser


def _without_prefix(name: str) -> str:
    return name.rpartition(":")[2]


def _area(reference: str) -> Area:
    corners = _CELL.findall(reference)
    rows = [min(int(digits), _LAST_ROW) for _, digits in corners]
    columns = [_column_number(letters) for letters, _ in corners]
    return Area(range(min(rows), max(rows) + 1), range(min(columns), max(columns) + 1))


def _column_number(letters: str) -> int:
    number = 0
    for letter in letters[:10].upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number
