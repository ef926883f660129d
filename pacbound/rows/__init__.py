"""From a table to typed examples: roles, grading, filters, identities and pairing."""
