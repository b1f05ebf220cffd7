"""A race as an animated GIF, and in the report's player."""

import numpy as np
import pytest
from PIL import Image

import lab
import objectives


@pytest.mark.parametrize(
    "f",
    [
        objectives.parabola(),
        objectives.booth(),
        objectives.quadratic(6, condition=100, rotation=20),
    ],
    ids=str,
)
def test_gif_frames_change(f, tmp_path):
    race = lab.race(f, [lab.GD(0.01), lab.Newton(), lab.Momentum(10)], steps=50)
    with Image.open(race.animate(tmp_path / "race.gif")) as gif:
        first_frame = np.array(gif.convert("RGB"))
        gif.seek(gif.n_frames - 1)
        assert gif.n_frames > 30 and np.sum(np.array(gif.convert("RGB")) != first_frame) > 1000


def test_slider_advances_all_paths_together(open_in_browser, tmp_path):
    optimizers = {"</script>": lab.GD(0.01), "b": lab.Momentum(0.001)}
    race = lab.race(objectives.booth(), optimizers, steps=60)
    page = open_in_browser(race.report(tmp_path / "race.html"), 375)

    def read_step():
        lines = page.locator("polyline").all()
        step = int(page.locator("output").inner_text().split()[1])
        assert [len(line.get_attribute("points").split()) for line in lines] == [step + 1] * 2
        return step

    assert read_step() == 60
    page.get_by_role("slider").fill("20")
    assert 0 < (selected_step := read_step()) < 60
    page.get_by_role("button", name="Play").click()
    page.wait_for_function("document.querySelector('input').value > 22")
    page.get_by_role("button", name="Pause").click()
    paused_step = read_step()
    page.wait_for_timeout(300)
    assert selected_step < paused_step == read_step()
