"""paperless-ngx as a destination, through its REST API."""
