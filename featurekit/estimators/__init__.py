"""Other libraries' estimators: fitted repeatably, and stored without pickle."""
