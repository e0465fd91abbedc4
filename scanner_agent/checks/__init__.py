"""What one capture's pixels tell, one module a check. `inspection.py` runs them all."""
