"""What commands are built from."""

from pacbound.bounds.budget import Budget
from pacbound.claims.claim import Claim
from pacbound.commands.shared.check import Check
from pacbound.commands.shared.command import Command, Question
from pacbound.commands.shared.library import function
from pacbound.results.certificate import Certificate

__all__ = ["Budget", "Certificate", "Check", "Claim", "Command", "Question", "function"]
