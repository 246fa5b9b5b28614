"""The light and the dark theme."""

from dataclasses import dataclass

import qtawesome
from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication

ACCENT, STALE, FAULT, GOOD = "#2f7de1", "#e8a23a", "#f0524a", "#3fae7c"
LIGHT_COLOURS = {"red": FAULT, "amber": STALE, "green": GOOD, "off": "#6b717c"}
ALTERNATIVE_COLOURS = ("#ffd166", "#ff7eb6", "#7ce0ff", "#b8f27c")


@dataclass(frozen=True)
class Theme:
    window: str
    base: str
    button: str
    line: str
    text: str
    muted: str
    sky: str
    """The viewport's background, which distance fades into."""


DARK = Theme("#25282e", "#1c1e23", "#343840", "#40454f", "#e2e5ea", "#939aa6", "#15171b")
LIGHT = Theme("#f1f2f4", "#ffffff", "#fafbfc", "#c9cdd4", "#1f2329", "#626a76", "#dde2e9")

_SHEET = """
QMainWindow::separator {{ background: {t.line}; width: 1px; height: 1px; }}
QToolBar {{ border: 0; border-bottom: 1px solid {t.line}; padding: 3px 6px; spacing: 2px; }}
QToolBar::separator {{ background: {t.line}; width: 1px; margin: 5px 6px; }}
QToolButton {{ border: 1px solid transparent; border-radius: 4px; padding: 3px; }}
QToolButton:hover {{ background: {t.button}; border-color: {t.line}; }}
QToolButton:checked {{ background: rgba(47, 125, 225, 70); border-color: {accent}; }}
QPushButton {{ background: {t.button}; border: 1px solid {t.line}; border-radius: 4px; padding: 4px 10px; }}
QPushButton:hover, QPushButton:focus {{ border-color: {accent}; }}
QPushButton:checked {{ background: rgba(47, 125, 225, 70); border-color: {accent}; }}
#primary {{ background: {accent}; border: 1px solid {accent}; color: white; font-weight: 600; padding: 4px 12px; }}
#primary:hover {{ background: #4a90ea; }}
#primary:disabled {{ background: {t.button}; border-color: {t.line}; color: {t.muted}; }}
QDockWidget {{ font-weight: 600; }}
QDockWidget::title {{ background: {t.window}; padding: 5px 8px; }}
QTabBar::tab {{ border: 0; border-bottom: 2px solid transparent; color: {t.muted}; padding: 6px 11px; }}
QTabBar::tab:selected {{ border-color: {accent}; color: {t.text}; }}
QTabBar {{ qproperty-drawBase: 0; }}
QTableView, QListView {{ border: 0; }}
QScrollBar {{ background: transparent; }}
QScrollBar:vertical {{ width: 10px; }}
QScrollBar:horizontal {{ height: 10px; }}
QScrollBar::handle {{ background: {t.line}; border-radius: 3px; margin: 2px; min-height: 20px; min-width: 6px; }}
QScrollBar::add-line, QScrollBar::sub-line {{ height: 0; width: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: transparent; }}
QCheckBox::indicator:unchecked {{ background: {t.base}; border: 1px solid {t.muted}; border-radius: 2px; }}
QProgressBar {{ background: {t.line}; border: 0; border-radius: 3px; max-height: 6px; }}
QProgressBar::chunk {{ background: {accent}; border-radius: 3px; }}
QStatusBar {{ border-top: 1px solid {t.line}; color: {t.muted}; }}
QStatusBar::item {{ border: 0; }}
QToolTip {{ background: {t.base}; border: 1px solid {t.line}; color: {t.text}; padding: 4px; }}
#small {{ padding: 0; }}
#muted {{ color: {t.muted}; }}
#heading {{ color: {t.muted}; font-weight: 600; padding-top: 4px; }}
#title {{ font-weight: 600; }}
#fault {{ color: {fault}; }}
#card {{ background: {t.window}; border: 1px solid {t.line}; border-radius: 6px; }}
"""


def apply_theme(theme: Theme) -> None:
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.window), QColor(theme.window))
    colours = {
        theme.base: (role.Base, role.ToolTipBase),
        theme.text: (role.Text, role.WindowText, role.ButtonText, role.ToolTipText),
        theme.muted: (role.PlaceholderText,),
        theme.line: (role.Mid,),
        ACCENT: (role.Highlight, role.Accent, role.Link),
        "white": (role.HighlightedText,),
    }
    for colour, roles in colours.items():
        for each in roles:
            palette.setColor(each, QColor(colour))
    faded = QColor(theme.muted)
    faded.setAlpha(150)
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, faded)
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    sheet = _SHEET.format(t=theme, accent=ACCENT, fault=FAULT)
    if application.styleSheet() != sheet:
        if not application.styleSheet():
            application.setStyle("Fusion")
        application.setPalette(palette)
        application.setStyleSheet(sheet)


def icon(name: str, colour: str | QColor | None = None) -> QIcon:
    """A Material Design icon, by default in the present theme's text colour."""
    palette = QApplication.palette()
    faded = palette.color(QPalette.ColorGroup.Disabled, QPalette.ColorRole.Text)
    return qtawesome.icon(f"mdi6.{name}", color=colour or palette.text().color(), color_disabled=faded)
