"""Every patch that the leader sends, and what follows when one fails."""
