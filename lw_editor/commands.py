"""The one table of commands. The menus, the toolbar, the shortcuts and the help sheet are all made from it."""

from dataclasses import dataclass

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu, QMenuBar, QWidget

from lw_editor.theme import icon


@dataclass(frozen=True)
class Command:
    name: str
    text: str
    keys: str = ""
    """Alternatives are separated by spaces."""
    icon: str = ""
    tip: str = ""
    on: bool | None = None
    """A switch's first state. None for a command that is no switch."""
    group: str = ""
    """Of the switches in one group, exactly one is on."""


@dataclass(frozen=True)
class Submenu:
    text: str
    entries: tuple["Command | Submenu | None", ...] = ()


C = Command
LAYERS = (
    C("occupancy", "Occupancy", "O", tip="The ground, what stands on it, and the actors", on=True),
    C("voxels", "Exact voxels", "V", tip="Draw the very voxels that are exported", on=False),
    C("latents", "Latents", "T", tip="One point for each latent", on=False),
    C("gaussians", "Gaussians", "U", tip="The ellipsoids that the latents decode to", on=False),
    C("boxes", "Boxes", "B", tip="Each actor's box and heading", on=False),
    C("markings", "Markings", "J", tip="Lines, crossings, bays, signs and traffic lights", on=True),
    C("lanes", "Lanes", "N", tip="Each lane's middle and direction. Inferred lanes are dashed and amber", on=False),
    C("paths", "Paths", "H", tip="Where each actor goes next", on=True),
    C("labels", "Labels", "I", tip="Each actor's name", on=False),
)
PALETTES = (
    C("calm", "Calm", on=True, group="palette"),
    C("occ3d", "Occ3D", on=False, group="palette"),
    C("origin", "Recorded or generated", on=False, group="palette"),
)
TOOLS = (
    C("move", "Move", "1", "cursor-move", "Drag an actor to move it, its ring to turn it", True, "tool"),
    C("rotate", "Rotate", "2", "rotate-right", "Drag an actor to turn it", False, "tool"),
    C("resize", "Resize", "3", "resize", "Drag a handle of the selected actor", False, "tool"),
    C("background", "Background", "4", "scatter-plot-outline", "Edit buildings, trees and latents", False, "tool"),
    C("region", "Region", "5", "selection-drag", "Drag on the ground to mark a region to regenerate", False, "tool"),
    C("road", "Road", "6", "road-variant", "Draw roads and junctions, and correct lanes", False, "tool"),
    C("path", "Path", "W", "vector-polyline", "Select an actor, and click where it should go", False, "tool"),
    C("meeting", "Meeting", "Z", "set-center", "Click two actors, and then where they meet", False, "tool"),
)
CAMERAS = (
    C("top", "Top", "7", "map-outline", "Look straight down", False, "camera"),
    C("orbit", "Orbit", "8", "rotate-orbit", "Look from any side", True, "camera"),
    C("chase", "Chase", "9", "car-back", "Look from behind the ego", False, "camera"),
    C("driver", "Driver", "0", "steering", "Look from the driver's seat", False, "camera"),
)
NUDGES = (
    C("nudge_up", "Nudge Away", "Up"),
    C("nudge_left", "Nudge Left", "Left"),
    C("nudge_down", "Nudge Closer", "Down"),
    C("nudge_right", "Nudge Right", "Right"),
)
MENUS = (
    Submenu(
        "&File",
        (
            C("new", "&New…", "Ctrl+N", "file-plus-outline", "Generate a scene from nothing"),
            C("new_empty", "New Empty &Ground", "Ctrl+Shift+N", tip="Start a scene by drawing its roads"),
            C("open", "&Open…", "Ctrl+O", "folder-open-outline", "Open a scene, or import an occupancy frame"),
            C("open_folder", "Open a &Folder…", tip="Import a sequence or a log that is a folder"),
            Submenu("Open &Recent"),
            C("other_side", "&Import Again for the Other Side", tip="If the side that traffic keeps to was misjudged"),
            C("example", "Open the E&xample"),
            None,
            C("save", "&Save", "Ctrl+S", "content-save-outline"),
            C("save_as", "Save &As…", "Ctrl+Shift+S"),
            C("export", "&Export…", "Ctrl+E", "export-variant", "Write the scene in another format"),
            None,
            C("quit", "&Quit", "Ctrl+Q"),
        ),
    ),
    Submenu(
        "&Edit",
        (
            C("undo", "&Undo", "Ctrl+Z", "undo"),
            C("redo", "&Redo", "Ctrl+Shift+Z Ctrl+Y", "redo"),
            None,
            C("copy", "&Copy", "Ctrl+C", "content-copy"),
            C("paste", "&Paste", "Ctrl+V", "content-paste", "Paste under the pointer"),
            C("duplicate", "D&uplicate", "Ctrl+D", "content-duplicate"),
            C("delete", "&Delete", "Del Backspace", "trash-can-outline"),
            Submenu("&Nudge", (*NUDGES, C("turn_left", "Turn Left", "Q"), C("turn_right", "Turn Right", "E"))),
            None,
            C("select_all", "Select &All", "Ctrl+A"),
            C("cancel", "Cancel or Deselect", "Esc"),
            None,
            *TOOLS,
            C("row", "Row", "Y", "dots-horizontal", "Drag to lay a row of cones, barriers or cars", False, "tool"),
            C("measure", "Measure", "D", "ruler", "Drag between two places or actors", False, "tool"),
            C("snap", "Snap to Lanes", "S", "magnet", "Put vehicles in a lane's middle. Shift places freely", True),
        ),
    ),
    Submenu(
        "&Actor",
        (
            C("add_action", "&Add Action…", "X", "plus", "Tell the selection what to do, from the playhead"),
            None,
            C("park", "Par&k", "K", tip="Keep it where it stands", on=False),
            C("pin", "&Pin Path", "P", tip="Keep its path exactly, and let the others react", on=False),
            C("unpin_all", "&Unpin All", tip="Free every pinned path, such as those of an imported log"),
            C("clear_route", "&Clear Goal and Waypoints"),
            None,
            C("futures", "Other &Futures", "A", "arrow-decision-outline", "Show a few paths that it could take"),
        ),
    ),
    Submenu(
        "&Generate",
        (
            C("regenerate", "&Regenerate", "R Ctrl+R", "creation", "Bring shapes and motion up to date"),
            C("reseed", "Regenerate with the &Next Seed", "Shift+R", "dice-5-outline"),
            C("after", "Regenerate &after the Playhead", "Ctrl+Shift+R", tip="Keep the motion up to the playhead"),
            C("live", "&Live", "L", "lightning-bolt-outline", "Regenerate after each edit", False),
            C("review", "&Play When Done", tip="Play new motion once as soon as it arrives", on=True),
            None,
            C("geometries", "Other &Geometries", "G", "shape-outline", "Sample shapes for the selection or the scene"),
            C("inpaint", "Regenerate R&egion", "Ctrl+G", tip="Replace what is in the marked region"),
            C(
                "surround",
                "Fill the S&urroundings",
                "",
                "home-city",
                "Make the world wherever the ego sees past the scene, and around drawn roads within 500 m",
            ),
            C("traffic", "Add &Traffic", "Ctrl+T", "car-multiple", "Place new actors around those that are there"),
            C("drive", "&Drive On", "Ctrl+Shift+D", "car-arrow-right", "Continue the drive over new ground"),
        ),
    ),
    Submenu(
        "&Scenario",
        (
            C("library", "&Library…", "Ctrl+B", "view-grid-outline", "Apply a template, or a scenario of your own"),
            C("save_to_library", "Save to the Li&brary…", "Ctrl+Shift+B", tip="Keep this scenario for other roads"),
            None,
            C("scenario", "Choose a &Template", "Ctrl+K", "car-brake-alert", "Show the Scenario panel"),
            C("template", "&Apply the Template", tip="Stage it on the ego's road, and move the traffic around it"),
            C("untemplate", "&Remove the Template", tip="Bring back those who were set aside for it"),
            C("closed_loop", "&Drive in Closed Loop", tip="Let the chosen driver take the ego along its plan"),
            C("critical", "&Make It Critical", "M", tip="Find near misses between the selected actor and the ego"),
            C("storyboard", "&End, Variables and Parameters", tip="Edit what belongs to no one actor"),
            None,
            C("compare", "&Compare Drivers", tip="Score the drivers over a suite of generated scenarios"),
            None,
            C("vary", "&Vary…", "Shift+V", tip="Give the selected actor, a parameter or a driver's setting a range"),
            C("sweep_scene", "&Sweep the Variations", "F5", tip="Drive and judge cases from all over the ranges"),
            C("search_scene", "Search for &Failures", "Shift+F5", tip="Find the mildest cases that the driver fails"),
            C("sweep", "Sweep a Fi&le…", tip="Run the cases of a TOML file, an OpenSCENARIO file or a scene"),
            C("open_sweep", "&Open a Sweep…", tip="List a sweep's cases, and open any of them"),
        ),
    ),
    Submenu(
        "&Play",
        (
            C("play", "&Play or Pause", "Space", "play"),
            C("back", "Step &Back", ",", "chevron-left"),
            C("forward", "Step &Forward", ".", "chevron-right"),
            C("start", "Go to the &Start", "Home", "skip-previous"),
            C("end", "Go to the &End", "End", "skip-next"),
            C("loop", "&Loop", "Ctrl+L", "repeat", on=False),
        ),
    ),
    Submenu(
        "&View",
        (
            *CAMERAS,
            C("follow", "Follow the Ego", "C", "crosshairs-gps", "Fix the camera to the ego, not to the world", True),
            C(
                "focus",
                "&Focus",
                "F",
                "image-filter-center-focus",
                "Frame the selection, or else the ego's surroundings",
            ),
            None,
            Submenu("&Layers", LAYERS),
            Submenu("&Colours", PALETTES),
            C("dark", "&Dark Theme", on=True),
            None,
            Submenu("&Panels"),
            C("reset_layout", "&Reset the Layout"),
        ),
    ),
    Submenu(
        "&Help",
        (
            C("welcome", "&Things to Try"),
            C("shortcuts", "&Mouse and Keys", "F1", "keyboard-outline"),
            C("about", "&About"),
        ),
    ),
)
MOUSE = (
    ("Select; add to the selection", "Click; Shift+click"),
    ("Select several", "Drag on empty ground"),
    ("Move; turn", "Drag an actor; its ring"),
    ("Place without snapping", "Shift while dragging"),
    ("Set a goal", "Drag the flag"),
    ("Add a waypoint", "Right-click the ground"),
    ("Remove a goal or waypoint", "Right-click it"),
    ("Add an action at a time", "Right-click a timeline row"),
    ("Retime a block; chain it", "Drag it; onto another"),
    ("Zoom the timeline; pan it", "Ctrl+wheel; Shift+wheel"),
    ("Take a generated path over", "Drag the selected actor's line"),
    ("Add a point to a path; remove one", "Click the ground, or drag the line; right-click it"),
    ("Draw a road; end it", "Click its corners; Enter"),
    ("Start a road on another", "Right-click, or drag"),
    ("Orbit", "Right-drag"),
    ("Pan", "Middle-drag, Shift+right-drag"),
    ("Zoom", "Wheel"),
)


def commands_in(menu: Submenu) -> list[Command]:
    nested = ([entry] if isinstance(entry, Command) else commands_in(entry) for entry in menu.entries if entry)
    return [command for part in nested for command in part]


COMMANDS = {command.name: command for menu in MENUS for command in commands_in(menu)}


def plain(text: str) -> str:
    return text.replace("&", "").removesuffix("…")


def key_names(command: Command) -> list[str]:
    return [QKeySequence(key).toString(QKeySequence.SequenceFormat.NativeText) for key in command.keys.split()]


SWITCHES = (
    *(command.name for command in (*LAYERS, *PALETTES, *CAMERAS)),
    *("snap", "review", "loop", "follow", "dark"),
)
"""The commands that only set how the window looks and behaves. They are remembered between starts."""


class Actions(dict[str, QAction]):
    """A QAction for each command, by name."""

    def __init__(self, window: QWidget, viewport: QWidget) -> None:
        self.menus: dict[str, QMenu] = {}
        groups = {command.group: QActionGroup(window) for command in COMMANDS.values() if command.group}
        for command in COMMANDS.values():
            action = self[command.name] = QAction(command.text, window)
            action.setShortcuts([QKeySequence(key) for key in command.keys.split()])
            action.setCheckable(command.on is not None)
            action.setChecked(bool(command.on))
            # An icon in a menu would take the place of a switch's tick.
            action.setIconVisibleInMenu(command.on is None)
            title = plain(command.text) + "".join(f"  ({key})" for key in key_names(command)[:1])
            action.setToolTip(f"{title}\n{command.tip}".strip())
            action.setStatusTip(command.tip)
            if command.group:
                groups[command.group].addAction(action)
            if command in NUDGES:
                # Lists and fields need the arrow keys for themselves.
                action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
            (viewport if command in NUDGES else window).addAction(action)

    def fill(self, parent: QMenuBar | QMenu, entries: tuple[Command | Submenu | None, ...] = MENUS) -> None:
        for entry in entries:
            if entry is None:
                parent.addSeparator()
            elif isinstance(entry, Command):
                parent.addAction(self[entry.name])
            else:
                menu = self.menus[plain(entry.text)] = QMenu(entry.text, parent)
                parent.addMenu(menu)
                self.fill(menu, entry.entries)

    def chosen(self, group: tuple[Command, ...]) -> list[str]:
        return [command.name for command in group if self[command.name].isChecked()]

    def paint_icons(self) -> None:
        for command in COMMANDS.values():
            if command.icon:
                self[command.name].setIcon(icon(command.icon))
