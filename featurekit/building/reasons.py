"""Why a feature is built again: its lineage now, against its lineage in the latest build."""

from collections.abc import Mapping

from featurekit.store.records import Lineage


def differences(before: Lineage, after: Lineage) -> list[str]:
    if before.step != after.step:
        return [f"{before.step} → {after.step}"]
    found = []
    code = [f"{label} changed" for label in _changed(before.code, after.code)]
    files = [f"{name} changed" for name in _changed(before.files, after.files)]
    files += [f"{name} added" for name in _new(before.files, after.files)]
    files += [f"{name} removed" for name in _new(after.files, before.files)]
    code = code or [f"{label} is new" for label in _new(before.code, after.code)]
    for name in before.parameters | after.parameters:
        old, new = before.parameters.get(name), after.parameters.get(name)
        if old is None or new is None:
            found.append(f"{name} {'added' if new else 'removed'}")
        elif old.digest != new.digest and old.shown != new.shown:
            found.append(f"{name} {old.shown} → {new.shown}")
        elif old.digest != new.digest and not (code or files):
            found.append(f"{name} changed")
    found += code + files
    upgraded = _changed(before.libraries, after.libraries)
    if any(name.startswith("featurekit") for name in upgraded):
        found.append("featurekit's code for it changed")
    found += [
        f"{name} {before.libraries[name]} → {after.libraries[name]}"
        for name in upgraded
        if not name.startswith("featurekit")
    ]
    if before.fit_on != after.fit_on:
        found.append(f"fit_on {', '.join(before.fit_on)} → {', '.join(after.fit_on)}")
    for name, now in after.inputs.items():
        then = before.inputs.get(name)
        if then is None and now not in before.inputs.values():
            found.append(f"it now reads {name}")
        elif then and (splits := [split for split in now if then.get(split) != now[split]]):
            found.append(f"{name} changed in {', '.join(splits)}")
    return found


def _new(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    """What only moved or was renamed is not new."""
    return [name for name in after if name not in before and after[name] not in before.values()]


def _changed(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    return [name for name in after if name in before and before[name] != after[name]]
