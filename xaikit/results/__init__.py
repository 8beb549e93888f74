"""What `compare` and `study` give back: their records, with tables and reports on top."""
