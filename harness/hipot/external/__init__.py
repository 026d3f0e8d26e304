"""Other people's code, scripts and forecasts."""
