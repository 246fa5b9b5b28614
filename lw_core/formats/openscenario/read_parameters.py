"""The scenario's own parameters, with the values that the user sets."""

from collections.abc import Mapping
from dataclasses import replace

from lw_core.formats.openscenario.nodes import Binding, Node
from lw_core.scene.storyboard.expressions import NAME, Expression, Rule, Value
from lw_core.scene.storyboard.parameters import check_constraints, check_names, typed
from lw_core.scene.storyboard.story import Constraint, Parameter


def declare(root: Node, given: Mapping[str, Value]) -> list[Parameter]:
    """It brings them into the root's scope."""
    declarations = root.all("ParameterDeclarations/ParameterDeclaration")
    names = [each.raw("name").lstrip("$") for each in declarations]
    given = {name.strip().lstrip("$"): value for name, value in given.items()}
    check_names(given, names)
    values: dict[str, Value] = {}
    parameters: dict[str, Parameter] = {}
    for name, node in zip(names, declarations, strict=True):
        kind, stated = node.kind("parameterType"), given.get(name, node.raw("value"))
        values[name] = value = typed(stated, kind, name, values)
        if isinstance(stated, str) and not isinstance(value, Expression):
            root.context.fixed.update(NAME.findall(stated))
        parameters[name] = Parameter(name, value, kind)
    root.scope = {name: Binding(each.value, f"${name}", each.type) for name, each in parameters.items()}
    for name, node in zip(names, root.all("ParameterDeclarations/ParameterDeclaration"), strict=True):
        if not (stated_groups := node.all("ConstraintGroup")):
            continue
        kind = parameters[name].type
        groups = tuple(
            tuple(Constraint(each.choice("rule", Rule), each.value("value", kind)) for each in group)
            for group in stated_groups
        )
        parameters[name] = replace(parameters[name], constraints=groups)
        check_constraints(parameters[name])
    return list(parameters.values())
