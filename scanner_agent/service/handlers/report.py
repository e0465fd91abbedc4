"""The request for a shift report."""

from scanner_agent.service.dispatch import Call
from scanner_agent.station.reports.shift import shift_report
from scanner_agent.wire.destinations import identity
from scanner_agent.wire.report import Report, ShiftReport


def report(call: Call, request: Report) -> ShiftReport:
    destinations = {identity(target.path): name for name, target in call.config.export.destinations.items()}
    return shift_report(call.store, request, destinations)
