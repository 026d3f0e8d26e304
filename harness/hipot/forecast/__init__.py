"""`hipot forecast` as Python calls: `forecast(read_log("oil.csv"), horizon=24)`."""

from hipot.forecast.all_clear import Alarm
from hipot.forecast.log import Log
from hipot.forecast.outlook import Outlook, forecast
from hipot.forecast.sources import demo_log, make_log, read_log, read_logs

__all__ = ["Alarm", "Log", "Outlook", "demo_log", "forecast", "make_log", "read_log", "read_logs"]
