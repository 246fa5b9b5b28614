"""What a designer states of behaviour, in OpenSCENARIO's concepts and names. `lw_core.simulation` plays it."""
