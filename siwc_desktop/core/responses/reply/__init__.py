"""From the service's events to DSH's chunks. No I/O."""
