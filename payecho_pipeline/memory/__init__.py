"""The story: final outcomes as short narratives, kept in Hindsight exactly once."""
