"""How a command declares its options, and how their values are parsed."""
