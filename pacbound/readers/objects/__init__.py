"""From JSON and Python objects to the text of cells."""
