"""Taking a study or a dataset either as a path or already opened."""

from rra_ray.data.dataset import Dataset
from rra_ray.storage import Location
from rra_ray.study.study import Study

StudyLike = Study | str | Location
DatasetLike = Dataset | str | Location


def open_dataset(dataset: DatasetLike) -> Dataset:
    return dataset if isinstance(dataset, Dataset) else Dataset(dataset)
