"""Fonts for a figure that shows the user's own names."""

from pathlib import Path


def families_for(text: str) -> list[str]:
    """Matplotlib's usual family, and then the installed ones that have the letters it lacks."""
    from matplotlib import font_manager, rcParams

    def letters(path: str) -> set[str]:
        return set(map(chr, font_manager.get_font(path).get_charmap()))

    manager, families = font_manager.fontManager, list(rcParams["font.family"])
    lacking = set(filter(str.isprintable, text))
    lacking -= letters(manager.findfont(font_manager.FontProperties()))
    # Matplotlib's own list of fonts is made once, and misses those that were installed since.
    for path in sorted(font_manager.findSystemFonts(), key=_regular_first) if lacking else ():
        try:
            found = lacking & letters(path)
            if found:
                manager.addfont(path)
        except OSError, RuntimeError:  # it cannot draw with this one
            continue
        if found:
            families.append(font_manager.get_font(path).family_name)
            lacking -= found
    return families


def _regular_first(path: str) -> tuple[bool, str]:
    return "regular" not in Path(path).name.lower(), path
