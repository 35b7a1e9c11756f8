"""The admission webhook. It uses no database and makes no calls, and it only ever suspends."""
