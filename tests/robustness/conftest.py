import pytest


def pytest_collection_modifyitems(config, items):
    """The window bounds torch's caches before their first use, so its long run must come before any other model's."""
    if config.getoption("--long"):
        items.sort(key=lambda item: item.path.name != "test_random_use.py")


@pytest.fixture(scope="session")
def long(request):
    return request.config.getoption("--long")


@pytest.fixture
def tell(long, capsys):
    """Prints a long run's figures as they come."""

    def told(figures):
        if long:
            with capsys.disabled():
                print(f"\n{figures}", end=" ", flush=True)

    return told
