"""Requests for carrying a station to another."""
