"""A script that calls pal.open, timed beside the command that does the same."""

import tempfile
from pathlib import Path
from statistics import median

from common import arguments, load, measure, print_heading, print_row, write_project
from speed import add_invented

WORK = {
    "status": "status()",
    "select": "select()",
    "export --format=mentions --predictions --overwrite": "mentions(predictions=True)",
    "export --format=documents --overwrite": "documents()",
}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[2_000, 100_000])
    options = parser.parse_args()
    data = load(options.corpora, "bc5cdr")
    print_heading(
        "Sentences", "Call", "Command, s", "Script, s", "Ratio", "Command, MB", "Script, MB"
    )
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as folder:
            write_project(root := Path(folder), data, data.sample(500, seed=1))
            add_invented(root, data, size)
            measure("-m", "pal", "select", f"--project={root}")  # which fills the caches
            for command, call in WORK.items():
                sides = (
                    ("-m", "pal", *command.split(), f"--project={root}"),
                    ("-Wignore", "-c", f"import pal; pal.open({folder!r}).{call}"),
                )
                runs = [
                    [measure(*side, keeps_models=True) for side in sides]
                    for _ in range(options.seeds)
                ]
                seconds = [median(run[side][0] for run in runs) for side in (0, 1)]
                figures = (f"{figure:.2f}" for figure in (*seconds, seconds[1] / seconds[0]))
                print_row(f"{size:,}", f"`{call}`", *figures, *(round(mb) for _, mb in runs[-1]))


if __name__ == "__main__":
    main()
