"""Requests about watched files that hold the fronts or the backs of a stack."""

from scanner_agent.service.dispatch import Call
from scanner_agent.station.paper.folder import two_passes
from scanner_agent.station.reports.present import Presenter
from scanner_agent.wire import requests, views


def pair_files(call: Call, request: requests.PairFiles) -> views.Pages:
    return _pages(call, two_passes.pair(call.store, call.operator, request.fronts, request.backs))


def keep_apart(call: Call, request: requests.KeepApart) -> views.Pages:
    return _pages(call, two_passes.keep_apart(call.store, call.operator, request.page))


def unpair_file(call: Call, request: requests.UnpairFile) -> views.Pages:
    return _pages(call, two_passes.unpair(call.store, call.operator, request.page))


def _pages(call: Call, ids: list[int]) -> views.Pages:
    return views.Pages(list(map(Presenter(call.store).page, call.store.pages.where(id=ids))))
