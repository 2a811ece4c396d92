"""From raw ICU tables to a dataset on disk, and from there to arrays."""
