"""What each section of a comparison's page shows, laid out for its template."""
