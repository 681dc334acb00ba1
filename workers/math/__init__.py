"""Math and multiple-choice answers: find them, read them, compare them."""
