"""The numbers that the models judge a page by. Each feature group has a module."""
