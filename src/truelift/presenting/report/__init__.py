"""The parts of the report, laid out for its templates."""
