"""Extensions of private Celery, billiard and kombu methods."""
