"""Shape priors: what the taught shapes say about the part of an object that does not show."""
