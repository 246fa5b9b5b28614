"""Gives the viewport an X11 window of its own.

Otherwise every frame sends all the panels through GL too, which on software GL takes a third of the time.
"""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QApplication, QWidget


class OwnWindow(QObject):
    def __init__(self, viewport: QWidget) -> None:
        super().__init__(viewport)
        self._top = viewport.window()
        if QApplication.platformName() == "xcb":
            QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontCreateNativeWidgetSiblings)
            viewport.setAttribute(Qt.WidgetAttribute.WA_DontCreateNativeAncestors)
            viewport.setAttribute(Qt.WidgetAttribute.WA_NativeWindow)
            self._top.winId()
            self._top.windowHandle().installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Around a GL child with its own window, Qt does not redraw what a closing menu uncovers."""
        if event.type() == QEvent.Type.Expose:
            self._top.update()
        return False
