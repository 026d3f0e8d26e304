"""`hipot forecast` as Python calls: `forecast(read_log("oil.csv"), horizon=24)`.

A log is one transformer's oil temperatures on even steps, with its loads and whatever else was
logged. A plan is the loads and ambient of the steps after the last temperature. An outlook is the
forecast with its evidence. The modules, in the order in which data pass through them:

- `sources` reads a file or arrays, and `cleaning` and `clock` turn the rows into a `log`.
- `backtest` scores each forecasting method on the end of the log.
- `planning` forecasts the oil under a plan, and `hot_spot` adds the windings and their ageing.
- `all_clear` raises alarms, and sets the forecasts against the temperature limits.
- `outlook` runs those steps. What they notice is one of the records in `observations`.
- `wording` and `presentation` make the sentences, tables, JSON and plot.
"""

from hipot.forecast.all_clear import Alarm
from hipot.forecast.log import Log
from hipot.forecast.outlook import Outlook, forecast
from hipot.forecast.sources import demo_log, make_log, read_log, read_logs

__all__ = ["Alarm", "Log", "Outlook", "demo_log", "forecast", "make_log", "read_log", "read_logs"]
