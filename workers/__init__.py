"""The Celery workers: `celery -A workers worker`."""

import pkgutil

# A user's own `workers` folder with no __init__.py would otherwise be hidden by this package.
__path__ = pkgutil.extend_path(__path__, __name__)
