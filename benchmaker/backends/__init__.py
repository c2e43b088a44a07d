"""`run --batch`: calls go to the providers' batch APIs, at half price."""
