from tests.gateway.conftest import embedded, make_rig  # noqa: F401
