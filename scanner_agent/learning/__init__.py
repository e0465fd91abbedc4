"""From the operator's validations to models."""
