"""Safety-critical scenarios: templates, triggers, ego drivers, criticality and sweeps."""
