"""What only the Linux tiers need."""
