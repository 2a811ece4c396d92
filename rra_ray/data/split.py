"""Which patients are held out for testing."""

from collections.abc import Iterable
from hashlib import sha256

from rra_ray.data.dataset import Split

TEST_SHARE = 0.1


def assign_splits(source: str, patient_ids: Iterable[str]) -> list[Split]:
    """Depends on the source and patient alone, so no cohort or window moves a patient."""
    digests = (sha256(f"{source}:{patient}".encode()).digest() for patient in patient_ids)
    return [
        "test" if int.from_bytes(digest[:8]) < TEST_SHARE * 2**64 else "development"
        for digest in digests
    ]
