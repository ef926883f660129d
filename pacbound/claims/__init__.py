"""From a bound to a verdict and a certificate."""
