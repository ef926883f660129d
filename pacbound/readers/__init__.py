"""Files as numbered rows or arrays. No statistics."""
