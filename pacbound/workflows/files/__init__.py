"""From result files to certificates: choose columns, grade rows, tally, certify."""
