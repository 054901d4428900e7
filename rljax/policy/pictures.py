"""A picture of what an env shows, beside what the agent sees."""

from pathlib import Path

import jax

from rljax.envs import EnvSpec
from rljax.envs.spec import fields
from rljax.fonts import families_for
from rljax.policy.video import Moment, as_picture

_MOST_PANELS = 8


def draw_moment(path: Path, spec: EnvSpec, moment: Moment) -> None:
    from matplotlib.figure import Figure

    panels = [] if moment.picture is None else [("the env", moment.picture)]
    for (keys, field), stack in zip(fields(spec.frame), jax.tree.leaves(moment.seen), strict=True):
        title = f"the agent sees {'.'.join(map(str, keys))}".strip() + f"\n{field}"
        if field.sides:
            ages = [f", t - {age}" if age else ", newest" for age in range(spec.stack)][::-1]
            pairs = zip(ages if spec.stack > 1 else [""], stack, strict=True)
            panels += [(title + age, as_picture(field, frame)) for age, frame in pairs][-4:]
        else:
            panels.append((title, stack[-1].ravel()))
    panels = panels[:_MOST_PANELS]
    figure = Figure((3.2 * len(panels), 3.6), layout="constrained")
    for axes, (title, x) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
    ):
        axes.set_title(title, fontsize=9, parse_math=False, family=families_for(title))
        if x.ndim == 1:
            axes.stairs(x, [index - 0.5 for index in range(len(x) + 1)], fill=True)
            axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
        else:
            axes.imshow(x, interpolation="nearest")
            axes.set_axis_off()
    figure.savefig(path, dpi=110)
