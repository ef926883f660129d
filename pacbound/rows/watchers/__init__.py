"""Watchers see every block of rows go by, and raise the doubts that only the rows can show."""
