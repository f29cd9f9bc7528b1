"""What a column holds, decided from the evidence on all of it."""

from collections.abc import Iterator

from fitline.errors import InputError
from fitline.language import Message, remark
from fitline.reading.cells.amounts import MAGNITUDES, is_currency, is_money_or_share
from fitline.reading.cells.dates import USUAL_YEARS
from fitline.reading.cells.evidence import MANY, Evidence, Example, Sign
from fitline.reading.columns import quoted
from fitline.reading.options import option


def refusal(name: str, cell: Example, reason: str) -> InputError:
    return InputError(f"Column {name!r}, {cell.place}: {quoted(cell.text)} {reason}.")


def decide_form(name: str, evidence: Evidence, expect: str | None) -> str | None:
    """Return the form of a column's cells, which is WORD for labels, or None if all are missing.

    A column that is mostly values is values, so that its stray words are found and refused.
    """
    rows = evidence.rows
    forms = {form: rows[form] for form in Sign.FORMS if form in rows}
    if expect == "labels" or Sign.CATEGORY in rows:
        return Sign.WORD
    if not forms:
        return None
    usual = max(forms, key=lambda form: (form != Sign.WORD, forms[form]))
    if expect is None and _are_labels(evidence, usual, sum(forms.values())):
        return Sign.WORD
    usual = Sign.NUMBER if usual == Sign.WORD else usual
    if strays := [form for form in forms if form != usual]:
        cell = evidence.example(strays[-1])
        if cell.text == name:
            raise refusal(name, cell, "looks like a second copy of the header. Delete that line")
        if strays[-1] != Sign.WORD:
            reason = (
                f"is a {strays[-1]} among {usual}s. Give the column one kind of value throughout"
            )
            raise refusal(name, cell, reason)
        reason = f"is not a {usual}. Correct it, or, if it stands for a missing value, give "
        reason += option("na", [cell.text[:60]]) + cell.advice
        if expect is None:
            reason += ". To leave the column out, use --drop; for categories, C() in a formula"
        raise refusal(name, cell, reason)
    return usual


def _are_labels(evidence: Evidence, usual: str, n_rows: int) -> bool:
    rows, n_words = evidence.rows, evidence.rows.get(Sign.WORD, 0)
    if usual == Sign.WORD or rows.get(Sign.SEASON) == rows[usual] or holds_codes(evidence):
        return True
    if usual == Sign.BOOLEAN:
        return rows[usual] < n_rows
    if rows.get(Sign.NUMBER_AS_TEXT) == rows.get(Sign.DIGITS) == n_rows:
        return True  # such as postcodes, in a frame
    n_distinct = sum(evidence.n_distinct(form) for form in Sign.FORMS if form in rows)
    shares = (n_words / n_rows, evidence.n_distinct(Sign.WORD) / n_distinct if n_words else 0)
    if min(shares) >= 0.5 and max(shares) > 0.5:  # most of the rows, and of the distinct cells
        return True
    if usual != Sign.NUMBER or n_distinct > MANY:
        return False
    # A few cells may name groups: 0, 1 and "2+"; "100m" and "mile"; "1 year" and "2 years".
    units = _units(evidence)
    are_measures = bool(units) and not any(is_money_or_share(u) or u in MAGNITUDES for u in units)
    if n_words and n_rows >= 3 * n_distinct and (are_measures or Sign.BAND in rows):
        return True
    return are_measures and len(units) > 1 and (n_words > 0 or n_rows >= 2 * n_distinct)


def holds_codes(evidence: Evidence) -> bool:
    """Whether cells of digits alone stand among others like "KL 2209", as ticket numbers do."""
    rows = evidence.rows
    n_codes, n_numbers = rows.get(Sign.CODE, 0), rows.get(Sign.NUMBER, 0)
    return (
        n_codes >= max(2, rows.get(Sign.WORD, 0) / 2, n_numbers / 100)
        and rows.get(Sign.DIGITS, 0) >= max(rows.get(Sign.WORD, 0), 0.99 * n_numbers)
        and Sign.HUNDREDS in rows
        and not (Sign.POINT in rows or Sign.COMMA in rows)
    )


def _units(evidence: Evidence) -> dict[str, int]:
    """Count the rows of each unit. Bare numbers have the unit ""."""
    units = {sign: n for sign, n in evidence.rows.items() if sign.startswith(Sign.UNIT)}
    return {sign.removeprefix(Sign.UNIT): n for sign, n in units.items()}


def decide_unit(name: str, evidence: Evidence) -> str:
    """Return the one unit of a column of numbers. A currency need not stand in every cell."""
    units = _units(evidence)
    if not any(units):
        return ""
    if abbreviated := [unit for unit in units if unit in MAGNITUDES]:
        cell = evidence.example(Sign.UNIT + abbreviated[0])
        raise refusal(name, cell, "is abbreviated. Write numbers in full, as 10000 for 10k")
    unit = max(units, key=lambda unit: (is_currency(unit), units[unit]))
    strays = [
        Sign.UNIT + other for other in units if other != unit and (other or not is_currency(unit))
    ]
    strays += [Sign.STORED] if unit == "%" and Sign.STORED in evidence.rows else []
    if strays:
        usual = f"are in {unit!r}" if unit else "have no unit"
        reason = f"differs from the column's other numbers, which {usual}. Use one unit throughout"
        reason += ", or C() in a formula for categories"
        raise refusal(name, evidence.example(strays[0]), reason)
    return unit


def check_years(name: str, evidence: Evidence) -> None:
    """Refuse a year of two digits on whose century programs differ."""
    if Sign.UNUSUAL_YEAR in evidence.rows:
        reason = "is ambiguous: its year may be in this century or the last. Give the earliest "
        reason += f"year that two digits stand for, as in {option('earliest_year', 1930)}"
        raise refusal(name, evidence.example(Sign.UNUSUAL_YEAR), reason)


def remarks(
    name: str, evidence: Evidence, form: str | None, unit: str, guessed: bool
) -> Iterator[Message]:
    """Say what a user would not assume of a column. `guessed` is whether its kind was left open."""
    rows = evidence.rows
    if form == Sign.WORD:
        if Sign.NA in rows:
            advice = Message("If it is a code, give {option}.", option=option("not_na", ["NA"]))
            yield remark(_read_as_missing(name, "NA"), advice)
        if guessed and Sign.NUMBER_AS_TEXT in rows and Sign.WORD not in rows:
            yield Message(
                "Column {name!r} holds numbers stored as text, which were read as categories.",
                name=name,
            )
        elif guessed and rows.get(Sign.NUMBER, 0) > rows.get(Sign.WORD, rows.get(Sign.TEXT, 0)):
            yield Message(
                "Column {name!r} mixes numbers with bands, codes or words, so it was read as "
                "categories.",
                name=name,
            )
        return
    if form == Sign.DATE:
        yield Message(
            "Column {name!r} holds dates, which were read as days since 1970-01-01.", name=name
        )
    if form == Sign.TIME:
        yield Message(
            "Column {name!r} holds times, which were read as fractions of a day: 06:00:00 is 0.25.",
            name=name,
        )
    if Sign.SHORT_YEAR in rows and Sign.UNUSUAL_YEAR not in rows:
        fact = Message(
            "Column {name!r} has years of two digits. They are {first} to {last}.",
            name=name,
            first=USUAL_YEARS[0],
            last=USUAL_YEARS[-1],
        )
        yield remark(
            fact, Message("{option} sets another first year.", option=option("earliest_year"))
        )
    if unit == "%":
        yield Message(
            "Column {name!r} holds percentages, which were read as fractions: 12% is 0.12.",
            name=name,
        )
    elif unit:
        yield Message(
            "Column {name!r} holds amounts in {unit!r}, which were read as plain numbers.",
            name=name,
            unit=unit,
        )
    if Sign.DASH in rows:
        advice = Message("If it means zero, give {option}.", option=option("not_na", ["-"]))
        yield remark(_read_as_missing(name, "-"), advice)
    if guessed and Sign.NUMBER_AS_TEXT in rows:
        yield Message(
            "Column {name!r} holds numbers stored as text, which were read as numbers.", name=name
        )
    elif guessed and Sign.PADDED in rows:
        example = quoted(evidence.example(Sign.PADDED).text)
        fact = Message(
            "Column {name!r} has {example}, and was read as numbers.", name=name, example=example
        )
        yield remark(fact, Message("If these are codes, use C() in a formula."))


def _read_as_missing(name: str, cell: str) -> Message:
    return Message("Column {name!r} has {cell!r}, read as missing.", name=name, cell=cell)
