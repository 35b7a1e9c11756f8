"""Sleep and wake: by hand, by schedule and by idle rule."""
