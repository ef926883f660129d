"""The logs of evaluation tools, which know what one example is."""
