"""Records as text or pictures. No statistics."""
