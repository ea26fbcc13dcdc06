"""Sliders that choose among frames which the notebook has already computed.

They need no kernel and no network. The explorers and the animations are both made of them.
"""

import json
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path

# With autocomplete, Back would restore a slider's position and not its readout. Without
# data-lm-suppress-shortcuts on the control itself, JupyterLab takes its keys to move between cells.
_SLIDER = """<label style="display:block;margin-top:0.4em">{label}: <output></output>\
<input type="range" min="0" max="{last}" value="{start}" aria-label="{label}" autocomplete="off" \
data-lm-suppress-shortcuts style="display:block;width:100%;height:2em;margin:0"></label>"""
_BUTTON = """<button type="button" {} style="min-width:5.5em;min-height:44px;margin-right:0.4em;\
color:inherit;background:none;border:1px solid #888;border-radius:6px" data-lm-suppress-shortcuts>\
{}</button>"""
_BUTTONS = {'value="-1"': "Step back", 'name="play"': "Play", 'value="1"': "Step on"}
_BOX = """<div class="pavebook-sliders tex2jax_ignore mathjax_ignore" \
style="border:1px solid #8888;border-radius:6px;padding:0.6em;max-width:800px">
{body}
{controls}
<p class="pavebook-inactive">These controls need JavaScript. In Jupyter, run all the cells.</p>
<script type="application/json">{data}</script>
<script>{script}</script>
</div>"""


def render_sliders(
    steps: Mapping[str, Sequence], frames: Sequence[Sequence], body: str, playable: bool = False
) -> str:
    """Return HTML in which sliders fill the slots of `body`.

    Parameters
    ----------
    steps : dict
        Each slider's values, by its label.
    frames : list of lists
        A value for each slot, at each position of the sliders. The last slider varies fastest.
    body : str
        HTML. An element with `data-slot="text"` takes its value as text. Any other `data-slot`
        names the attribute to set, which None removes.
    playable : bool
        Whether buttons play, pause and step the first slider, which then starts at its left end.
    """
    controls = [
        _SLIDER.format(label=escape(name), last=len(v) - 1, start=0 if playable else len(v) // 2)
        for name, v in steps.items()
    ]
    controls += [_BUTTON.format(*button) for button in _BUTTONS.items() if playable]
    data = json.dumps({"steps": list(steps.values()), "frames": frames}, separators=(",", ":"))
    script = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    return _BOX.format(
        body=body, controls="".join(controls), data=data.replace("<", "\\u003c"), script=script
    )
