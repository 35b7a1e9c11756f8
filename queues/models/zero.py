"""Sleep counts, schedules and idle rules."""
