"""Another name for what `pacbound` exports."""

from pacbound import *  # noqa: F403
