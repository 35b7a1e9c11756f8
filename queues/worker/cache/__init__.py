"""What Karmada holds, kept current by watches for as long as the process lives."""
