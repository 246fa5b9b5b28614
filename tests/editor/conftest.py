import pytest

from tests.editor.stage_set import street


@pytest.fixture
def hand(open_window):
    return open_window(street())


@pytest.fixture
def window(hand):
    return hand.window


@pytest.fixture
def document(window):
    return window.document
