"""What the leader knows and has decided. It is rebuilt for each term of leadership."""
