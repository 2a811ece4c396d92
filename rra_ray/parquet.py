"""Parquet files at a Location."""

import pyarrow as pa
import pyarrow.parquet as pq

from rra_ray.bucket import BucketPath
from rra_ray.outage import StorageError, patiently
from rra_ray.storage import Location, damaged


def parquet_bytes(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    # Charted values are few. For others, Arrow's larger dictionary would double the time.
    pq.write_table(table, sink, write_page_checksum=True, dictionary_pagesize_limit=2**16)
    return bytes(sink.getvalue())


def open_parquet(path: Location) -> pq.ParquetFile:
    """It reads lazily, so open and read it within one call of `patiently`."""
    source = path.filesystem.open_input_file(path.key) if isinstance(path, BucketPath) else path
    return pq.ParquetFile(source, page_checksum_verification=True)


def read_parquet(path: Location) -> pa.Table:
    """One of a study's."""
    try:
        return _read_whole(path)
    except StorageError:
        raise
    except (OSError, ValueError) as error:
        # Arrow reports a bad page or checksum as an OSError, though without a number.
        if getattr(error, "errno", None) and not isinstance(error, FileNotFoundError):
            raise
        raise damaged(path) from None


@patiently
def _read_whole(path: Location) -> pa.Table:
    with open_parquet(path) as file:
        return file.read()
