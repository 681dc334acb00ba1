from tests.operator_fixtures import *  # noqa: F403
