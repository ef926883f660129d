"""How to do without an option that a bound's validity rests on. Just dropping it is no fix."""

from pacbound.messages import Message, Phrase, Setting

ONE_ROW_EACH = Message(
    "keep one row of each cluster, picked at random, in place of ", Setting("cluster")
)


def fixed_size(looking: Phrase) -> Message:
    """Return the fix for --sequential or --stop-early."""
    return Message("fix the number of examples before you see any result, in place of ", looking)
