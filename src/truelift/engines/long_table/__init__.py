"""Tables with a time in each row, summarised by age since enrollment."""
