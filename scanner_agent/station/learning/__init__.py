"""From validations to models."""
