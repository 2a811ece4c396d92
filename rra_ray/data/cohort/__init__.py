"""From every stay in a database to the labelled stays of one cohort."""
