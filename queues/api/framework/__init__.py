"""What all endpoints share: authentication, parsing, paging, filters and errors."""
