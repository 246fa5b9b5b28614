"""What each command does, and when it can be used."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version

import numpy as np
from PySide6.QtWidgets import QMessageBox

from lw_core.scene.actor import EGO
from lw_core.scene.classes import MOVERS
from lw_core.scene.scene import MAX_SECONDS
from lw_editor import commands
from lw_editor.dialogs.messages import ask
from lw_editor.dialogs.shortcuts import ShortcutSheet
from lw_editor.files import EXAMPLE
from lw_editor.workspace import Workspace

ABOUT = "Author 4D driving scenes: drag actors, regenerate with diffusion, export semantic occupancy.\nMIT licence."


def handlers(window: Workspace) -> dict[str, Callable[[], object]]:
    actions, document, view, editing = window.commands, window.document, window.view, window.editing
    files, generator, playback = window.files, window.generator, window.playback
    logic = window.logic.editing

    def on(name: str) -> bool:
        return actions[name].isChecked()

    def nudge(quarter_turns: int) -> None:
        editing.nudge(view.frame.camera.heading + quarter_turns * np.pi / 2)

    def undo() -> None:
        if not (window.roads and window.roads.take_back()):
            document.history.undo()

    def delete() -> None:
        if window.roads and view.tool == "road":
            window.roads.tool.delete()
        elif logic.can_delete:
            logic.delete()
        elif not window.path_dock.delete() and document.selection:
            editing.delete()

    def copy() -> None:
        logic.copy()
        if not logic.clipboard:
            editing.copy()

    def about() -> None:
        title = f"LatentWorld Editor {version('latentworld-editor')}"
        ask(window, title, ABOUT, {"OK": None}, QMessageBox.Icon.Information)

    return {
        "new": window.new_scene,
        "new_empty": window.new_empty_ground,
        "open": files.browse,
        "open_folder": partial(files.browse, folder=True),
        "other_side": files.import_other_side,
        "example": partial(files.open, EXAMPLE),
        "save": files.save,
        "save_as": files.save_as,
        "export": window.export,
        "quit": window.close,
        "undo": undo,
        "redo": document.history.redo,
        "copy": copy,
        "paste": lambda: logic.paste() if logic.clipboard else editing.paste(view.pointed_ground),
        "duplicate": lambda: (logic if logic.block else editing).duplicate(),
        "delete": delete,
        **{command.name: partial(nudge, turns) for turns, command in enumerate(commands.NUDGES)},
        "turn_left": partial(editing.turn, 1),
        "turn_right": partial(editing.turn, -1),
        "select_all": editing.select_all,
        "cancel": window.back_out,
        **{command.name: partial(view.set_tool, command.name) for command in commands.TOOLS},
        "road": window.take_road_tool,
        **window.logic.handlers,
        **window.library.handlers,
        **{name: partial(window.take_path_tool, name) for name in ("path", "meeting")},
        "park": lambda: editing.intend("Park" if on("park") else "Unpark", parked=on("park"), pinned=False),
        "pin": lambda: editing.intend("Pin" if on("pin") else "Unpin", pinned=on("pin"), parked=False),
        "unpin_all": editing.unpin_all,
        "clear_route": partial(editing.intend, "Clear the route of", goal=None, waypoints=()),
        "futures": generator.offer_futures,
        "regenerate": generator.regenerate,
        "reseed": generator.reseed,
        "after": generator.regenerate_after_playhead,
        "live": lambda: generator.set_live(on("live")),
        "geometries": generator.offer_geometries,
        "inpaint": generator.inpaint,
        "surround": generator.surround,
        "traffic": generator.add_traffic,
        "drive": lambda: generator.drive_on(window.generation.further.value()),
        "scenario": window.show_scenario,
        "template": window.scenario.apply,
        "untemplate": window.scenarios.remove,
        "closed_loop": window.scenarios.drive,
        "critical": lambda: window.scenarios.make_critical(window.scenario.ttc.value()),
        "compare": window.scenarios.compare,
        **window.variations.handlers,
        "play": playback.toggle,
        "back": partial(playback.step_by, -1),
        "forward": partial(playback.step_by, 1),
        "start": partial(playback.go_to, 0),
        "end": lambda: playback.go_to(document.shown.steps - 1),
        "focus": view.focus,
        "reset_layout": window.reset_layout,
        "welcome": window.welcome.show,
        "shortcuts": lambda: ShortcutSheet(window).show(),
        "about": about,
        **dict.fromkeys(commands.SWITCHES, window.apply_switches),
    }


def update_states(window: Workspace) -> None:
    actions, document, roads = window.commands, window.document, window.roads
    scene, selection = document.scene, document.selection
    movers = [scene.actors[i] for i in selection.actors if i in scene.actors and scene.actors[i].label in MOVERS]
    conditions = {
        "save save_as export regenerate reseed geometries traffic paste select_all road": scene.background.tiles,
        "path meeting": scene.background.tiles,
        "drive": scene.background.tiles and scene.seconds < MAX_SECONDS,
        "play back forward start end after": document.shown.steps > 1,
        "undo": document.history.canUndo() or (roads and roads.can_take_back),
        "redo": document.history.canRedo(),
        "delete": selection
        or selection.block
        or window.view.tool == "meeting"
        or (roads and (roads.tool.picked or roads.tool.draft)),
        "turn_left turn_right nudge_up nudge_down nudge_left nudge_right": selection,
        "copy duplicate": selection.actors or selection.block,
        "park pin": movers,
        "unpin_all": any(actor.intent.pinned for actor in scene.actors.values()),
        "clear_route": any(actor.intent.goal or actor.intent.waypoints for actor in movers),
        "futures": len(selection.actors) == len(movers) == 1,
        "library save_to_library template closed_loop add_action storyboard row measure": scene.background.tiles,
        "untemplate": scene.scenario and scene.scenario.template,
        "critical": len(selection.actors) == len(movers) == 1 and EGO not in selection.actors,
        "vary search_scene": scene.background.tiles,
        "sweep_scene": scene.variations,
        "inpaint": document.region,
        "other_side": window.files.imported and window.document.scene.source.format != "OpenSCENARIO",
    }
    for names, condition in conditions.items():
        for name in names.split():
            actions[name].setEnabled(bool(condition))
    actions["park"].setChecked(bool(movers) and all(actor.intent.parked for actor in movers))
    actions["pin"].setChecked(bool(movers) and all(actor.intent.pinned for actor in movers))
    actions["undo"].setText(f"&Undo {document.history.undoText()}".strip())
    actions["redo"].setText(f"&Redo {document.history.redoText()}".strip())
