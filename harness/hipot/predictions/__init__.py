"""Other people's forecasts and models, scored on a spec's split. They never enter a verdict."""
