"""Play the games that a run lacks, on any number of workers."""
