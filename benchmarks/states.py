"""How accurately a state is followed from one example of each value, and what applying it to a recording costs."""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

from argus_live.app.container import Container
from argus_live.core.context import AppContext
from argus_live.settings import Settings
from tests.state_clips import CLIPS, FPS, append_dimmed_copy, append_passersby, load_clip, register_clip, score_clip

VARIANTS = {
    "then dimmed to 50%, then passers-by": lambda clip: append_passersby(append_dimmed_copy(clip, gain=0.5)),
    "then dimmed to 25%": partial(append_dimmed_copy, gain=0.25),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fractions", nargs="*", type=float, default=[0.5], help="where in its interval each example is")
    fractions = parser.parse_args().fractions
    for filename in CLIPS:
        original = load_clip(filename)
        for label, vary in VARIANTS.items():
            with tempfile.TemporaryDirectory() as directory:
                container, clip = Container(AppContext(Settings(data=Path(directory) / "data"))), vary(original)
                source, started_at = register_clip(container.app_context, clip, Path(directory)), time.process_time()
                results = [score_clip(container, clip, source, fraction) for fraction in fractions]
                cost = (time.process_time() - started_at) / len(results) / (len(clip.frames) / FPS)
                container.app_context.database.close()
            worst = ", ".join(f"{min(accuracies):.0%}" for accuracies, _ in results)
            changes = ", ".join(str(change_count) for _, change_count in results)
            print(
                f"{clip.name}, {label}: worst interval {worst}; changes {changes} of {clip.change_count}; "
                f"{cost:.3f} CPU seconds per video second",
                flush=True,
            )


if __name__ == "__main__":
    main()
