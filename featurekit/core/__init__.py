"""What every layer shares: the step protocol, rows, values, hashes and failures."""
