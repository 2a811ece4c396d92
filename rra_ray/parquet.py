"""Parquet files at a Location."""

import pyarrow as pa
import pyarrow.parquet as pq

from rra_ray.storage import Location


def parquet_bytes(table: pa.Table) -> bytes:
    pq.write_table(table, sink := pa.BufferOutputStream())
    return bytes(sink.getvalue())


def read_parquet(path: Location) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(path.read_bytes())).read()
