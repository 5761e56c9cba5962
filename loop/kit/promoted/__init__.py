"""What a promoted test needs in place of the harness."""
