"""Write a made-up MIMIC-III with the real one's layout and proportions. No row is a real patient's.

python benchmarks/prepare_mimic_generator.py FOLDER --rows 50000000
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv as csv
from isal import igzip

from rra_ray.data.channels import CHANNEL_SETS, CONCEPTS

HOUR, DAY, YEAR = 3600, 86_400, 31_557_600
ROWS_PER_BLOCK = 500_000
# CareVue item, MetaVision item, mean, spread, share of all rows.
MAPPED_ITEMS = [
    (211, 220045, 86, 17, 0.024),
    (618, 220210, 19, 5, 0.019),
    (646, 220277, 96, 2, 0.019),
    (51, 220050, 121, 22, 0.010),
    (455, 220179, 119, 22, 0.009),
    (8368, 220051, 60, 13, 0.010),
    (8441, 220180, 60, 14, 0.009),
    (52, 220052, 80, 16, 0.010),
    (456, 220181, 77, 15, 0.009),
    (678, 223761, 98, 1, 0.006),
    (807, 225664, 135, 40, 0.004),
    (184, 220739, 3, 0.5, 0.005),
    (454, 223901, 5, 0.5, 0.005),
    (723, 223900, 4, 0.5, 0.005),
    (198, 227013, 12, 1, 0.005),
    (811, 220621, 135, 40, 0.002),
    (780, 223830, 7, 0, 0.001),
    (190, 223835, 50, 8, 0.003),
    (720, 223849, 11, 0, 0.002),
    (683, 224684, 500, 50, 0.002),
    (543, 224696, 20, 4, 0.001),
    (467, 226732, 1, 0, 0.003),
    (152, 224144, 120, 10, 0.001),
]
OTHER_ITEMS = 1500
WORDS = ["Normal", "Supine", "Clear", "Sinus Rhythm", "Side to Side", "None", "Tolerated Well"]
UNITS = ["mmHg", "BPM", "%", "cmH2O", "mEq/L"]


def times(seconds, missing=None):
    return pa.array(np.asarray(seconds, np.int64), pa.timestamp("s"), mask=missing)


def pick(rng, words, count, missing=None, shares=None):
    return pa.array(words).take(pa.array(rng.choice(len(words), count, p=shares), mask=missing))


def gzipped(columns, header=True):
    text = pa.BufferOutputStream()
    csv.write_csv(pa.table(columns), text, csv.WriteOptions(include_header=header))
    return igzip.compress(text.getvalue(), 2)


def write_stays(folder, count):
    rng = np.random.default_rng(0)
    first = rng.random(count) < 0.76
    first[0] = True
    patient = np.cumsum(first) - 1
    length = (rng.lognormal(np.log(2.2), 1.0, count).clip(0.1, 100) * DAY).astype(int)
    step = length + (rng.lognormal(np.log(90), 1.6, count) * DAY).astype(int) + DAY
    elapsed = step.cumsum() - step
    origin = rng.integers(130 * YEAR, 230 * YEAR, first.sum())
    intime = origin[patient] + elapsed - elapsed[first][patient]
    outtime = intime + length
    last = np.append(first[1:], True)
    death = outtime[last] + (rng.normal(100, 200, len(origin)).clip(-0.05) * DAY).astype(int)
    alive = rng.random(len(origin)) > 0.34
    died_in_icu = last & ~alive[patient] & (death[patient] <= outtime)
    stays = {
        "SUBJECT_ID": patient + 1,
        "HADM_ID": 100_000 + rng.permutation(count),
        "ICUSTAY_ID": 200_000 + rng.permutation(count),
    }
    metavision = (rng.random(len(origin)) < 0.39)[patient]
    codes = [f"{code:04d}" for code in rng.choice(np.arange(10, 6299), 3000)]
    tables = {
        "PATIENTS": {
            "SUBJECT_ID": np.arange(len(origin)) + 1,
            "GENDER": pick(rng, ["F", "M"], len(origin)),
            "DOB": times((origin - rng.normal(62, 20, len(origin)).clip(0) * YEAR) // DAY * DAY),
            "DOD": times(death // DAY * DAY, alive),
        },
        "ADMISSIONS": {
            "SUBJECT_ID": stays["SUBJECT_ID"],
            "HADM_ID": stays["HADM_ID"],
            "ADMITTIME": times(intime - HOUR),
            "DISCHTIME": times(outtime + 20 * HOUR),
            "DEATHTIME": times(death[patient], ~died_in_icu),
            "INSURANCE": pick(rng, ["Medicare", "Private", "Medicaid"], count),
            "ETHNICITY": pick(rng, ["WHITE", "BLACK/AFRICAN AMERICAN", "ASIAN"], count),
        },
        "ICUSTAYS": {
            **stays,
            "DBSOURCE": np.where(metavision, "metavision", "carevue"),
            "INTIME": times(intime),
            "OUTTIME": times(outtime),
        },
        "DIAGNOSES_ICD": {
            "HADM_ID": stays["HADM_ID"].repeat(11),
            "ICD9_CODE": pick(
                rng, ["4019", *codes], 11 * count, shares=[0.05] + [0.95 / 3000] * 3000
            ),
        },
    }
    for name, columns in tables.items():
        (folder / f"{name}.csv.gz").write_bytes(gzipped(columns))
    return stays | {"intime": intime, "length": length, "metavision": metavision}


def events(stays, start, count, total):
    """The columns that both event tables share; longer stays get more rows."""
    rng = np.random.default_rng([total, start])
    ends = stays["length"].cumsum()
    position = (start + np.arange(count)) * (ends[-1] / total)
    stay = np.searchsorted(ends, position, "right")
    moment = stays["intime"][stay] + (position - (ends - stays["length"])[stay]).astype(int)
    columns = {"ROW_ID": start + np.arange(count)}
    columns |= {name: stays[name][stay] for name in ("SUBJECT_ID", "HADM_ID")}
    return rng, stay, moment // 900 * 900, columns


def chart_block(stays, start, count, total):
    rng, stay, moment, columns = events(stays, start, count, total)
    mapped = np.array(MAPPED_ITEMS)
    rank = np.arange(OTHER_ITEMS)
    weight = 1 / (rank + 30)
    share = weight / weight.sum() * (1 - mapped[:, 4].sum())
    others = np.column_stack([10_000 + rank, 228_000 + rank, rank % 90, rank % 7, share])
    items = np.vstack([mapped, others])
    item = rng.choice(len(items), count, p=items[:, 4])
    number = rng.normal(items[item, 2], items[item, 3]).round().astype(int)
    worded = (item >= len(mapped)) & (item % 3 > 0)
    metavision = stays["metavision"][stay]
    numbers = pa.array(number, mask=worded)
    return columns | {
        "ICUSTAY_ID": pa.array(stays["ICUSTAY_ID"][stay], mask=rng.random(count) < 0.001),
        "ITEMID": items[item, metavision.astype(int)].astype(int),
        "CHARTTIME": times(moment),
        "STORETIME": times(moment + moment // 900 % 41 * 60),
        "CGID": 14_000 + (moment // (12 * HOUR) * 7919 + stay) % 7000,
        "VALUE": numbers.cast(pa.string()).fill_null(pa.array(WORDS).take(item % len(WORDS))),
        "VALUENUM": numbers,
        "VALUEUOM": pa.array(UNITS).take(pa.array(item % len(UNITS), mask=worded)),
        "WARNING": pa.array(np.zeros(count, int), mask=~metavision),
        "ERROR": pa.array((rng.random(count) < 0.0005).astype(int), mask=~metavision),
        "RESULTSTATUS": pa.nulls(count, pa.string()),
        "STOPPED": pick(rng, ["NotStopd"], count, metavision),
    }


def items_of(rng, count, wanted, share, others):
    """Items of which `share` are among those `wanted`, and each one's place in that list."""
    which = rng.integers(len(wanted), size=count)
    is_wanted = rng.random(count) < share
    return np.where(is_wanted, np.array(wanted)[which], rng.integers(*others, count)), which


def lab_block(stays, start, count, total):
    rng, _, moment, columns = events(stays, start, count, total)
    labs = [CONCEPTS[name] for name in CHANNEL_SETS["labs"]]
    wanted = [int(lab.mimic["labevents"][0].items[0]) for lab in labs]
    item, which = items_of(rng, count, wanted, 0.8, (51_400, 51_556))
    normal = np.array([lab.normal for lab in labs])[which]
    numbers = pa.array((normal * rng.normal(1, 0.05, count)).round(1))
    return columns | {
        "ITEMID": item,
        "CHARTTIME": times(moment),
        "VALUE": numbers.cast(pa.string()),
        "VALUENUM": numbers,
        "VALUEUOM": pick(rng, UNITS, count),
        "FLAG": pick(rng, ["abnormal"], count, rng.random(count) < 0.64),
    }


def treatment_block(wanted, share, own, stays, start, count, total):
    """A table of fluids or procedures, of which `own` lists the columns that others lack."""
    rng, stay, moment, columns = events(stays, start, count, total)
    order = start + np.arange(count)
    cells = {
        **dict.fromkeys(["CHARTTIME", "STARTTIME"], times(moment)),
        "ENDTIME": times(moment + rng.integers(1, 480, count) * 60),
        **dict.fromkeys(["VALUE", "AMOUNT"], rng.integers(0, 60, count) * 5),
        "RATE": pa.array(rng.lognormal(-2, 1, count).round(4), mask=rng.random(count) < 0.5),
        **dict.fromkeys(["ORDERID", "LINKORDERID"], order),
        **dict.fromkeys(["VALUEUOM", "AMOUNTUOM", "RATEUOM"], pick(rng, ["ml", "mg"], count)),
        "STOPPED": pick(rng, ["Stopped"], count, rng.random(count) < 0.98),
        "ISERROR": pa.nulls(count, pa.int8()),
        "STATUSDESCRIPTION": pick(rng, ["Changed", "Rewritten"], count, shares=[0.78, 0.22]),
    }
    return columns | {
        "ICUSTAY_ID": stays["ICUSTAY_ID"][stay],
        "ITEMID": items_of(rng, count, wanted, share, (60_000, 60_300))[0],
        "STORETIME": times(moment + moment // 900 % 41 * 60),
        "CGID": 14_000 + (moment // (12 * HOUR) * 7919 + stay) % 7000,
        **{name: cells[name] for name in own.split()},
    }


DOSE = "AMOUNT AMOUNTUOM RATE RATEUOM ORDERID LINKORDERID"
# Each table's millions of rows in the full database, and what makes a block of them.
TABLES = {
    "CHARTEVENTS": (330.7, chart_block),
    "LABEVENTS": (27.9, lab_block),
    "OUTPUTEVENTS": (
        4.3,
        partial(treatment_block, [40055, 226559], 0.8, "CHARTTIME VALUE VALUEUOM ISERROR"),
    ),
    "INPUTEVENTS_CV": (
        17.5,
        partial(treatment_block, [30120, 30128, 30043], 0.12, f"CHARTTIME {DOSE} STOPPED"),
    ),
    "INPUTEVENTS_MV": (
        3.6,
        partial(
            treatment_block, [221906, 221749], 0.06, f"STARTTIME ENDTIME {DOSE} STATUSDESCRIPTION"
        ),
    ),
    "PROCEDUREEVENTS_MV": (
        0.26,
        partial(treatment_block, [225792, 225802], 0.06, "STARTTIME ENDTIME STATUSDESCRIPTION"),
    ),
}


def write_events(path, make_block, stays, total):
    def block(start):
        count = min(ROWS_PER_BLOCK, total - start)
        return gzipped(make_block(stays, start, count, total), header=start == 0)

    with path.open("wb") as file, ThreadPoolExecutor(2) as pool:
        file.writelines(pool.map(block, range(0, total, ROWS_PER_BLOCK)))


def generate(folder, rows, stay_count=61_532):
    folder.mkdir(parents=True)
    stays = write_stays(folder, stay_count)
    for name, (millions, make_block) in TABLES.items():
        total = round(rows * millions / TABLES["CHARTEVENTS"][0])
        write_events(folder / f"{name}.csv.gz", make_block, stays, total)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=50_000_000, help="rows of CHARTEVENTS")
    arguments = parser.parse_args()
    generate(arguments.folder, arguments.rows)
