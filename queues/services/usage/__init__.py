"""Who used what: the sums, the reports and the prices."""
