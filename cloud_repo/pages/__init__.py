"""Read-only pages for a browser, behind the token. They hold no script and load nothing."""
