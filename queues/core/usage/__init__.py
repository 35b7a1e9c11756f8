"""The arithmetic of usage: from intervals to hours, daily sums, costs and faded use."""
