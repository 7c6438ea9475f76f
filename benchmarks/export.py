"""Export the default model of each mixed table, and compare onnxruntime's answers with its own.

Each model is fitted on the table's first rows. It then scores 20,000 rows drawn from the rest, in
which a twentieth of the cells are made gaps and a twentieth of the levels unseen ones. Times are
CPU seconds on one thread. Memory is what the run adds to the peak of a new process that has loaded
the graph and its input.
"""

import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

_SCORED_ROWS, _SPOILT = 20_000, 0.05


def main() -> None:
    # Imported here, so that the process that runs a graph holds nothing of skewsvm.
    from benchmarks.common import data_folder_parser, print_table

    parser = data_folder_parser(__doc__)
    parser.add_argument("--rows", type=int, default=3000, help="the most rows to fit on")
    parser.add_argument("--only", nargs="+", help="the names of some tables")
    arguments = parser.parse_args()
    paths = sorted((arguments.folder / "tables").glob("*.csv*"))
    paths = [p for p in paths if not arguments.only or p.name.split(".")[0] in arguments.only]
    headers = ["Table", "Free text", "Largest difference", "Labels that differ", "File MB"]
    headers += ["Graph s", "skewsvm s", "Graph memory MB", "One row, ms"]
    warnings.simplefilter("ignore")
    print_table(headers, (measure(path, arguments.rows) for path in paths))


def measure(path: Path, most_rows: int) -> list[str]:
    from skewsvm import TableModel, read_table, to_onnx

    X, y = read_table(path)
    split = min(most_rows, len(X) * 3 // 4)
    model = TableModel(n_jobs=1).fit(X[:split], y[:split])
    texts = [name for name, kind in model.encoder_.kinds_.items() if kind == "free text"]
    feed = spoilt(X[split:], model.encoder_.kinds_)
    started = time.process_time()
    expected = model.predict_proba(feed)[:, model.classes_.tolist().index(model.pos_label_)]
    own_seconds = time.process_time() - started
    with tempfile.TemporaryDirectory() as folder:
        to_onnx(model, graph := Path(folder, "model.onnx"))
        size = graph.stat().st_size
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            labels, found, seconds, memory, one_row = pool.submit(run_graph, graph, feed).result()
    flagged = expected > model.probability_threshold_
    return [
        path.name.split(".")[0],
        ", ".join(texts),
        f"{np.abs(found - expected).max():.0e}",
        str((flagged != (labels == model.pos_label_)).sum()),
        f"{size / 1e6:.1f}",
        f"{seconds:.1f}",
        f"{own_seconds:.1f}",
        f"{memory / 1e6:.0f}",
        f"{one_row * 1e3:.1f}",
    ]


def spoilt(rows: Any, kinds: dict[str, str]) -> dict[str, np.ndarray]:
    rng, feed = np.random.default_rng(0), {}
    rows = rows.sample(_SCORED_ROWS, replace=True, random_state=0)
    for name, kind in kinds.items():
        draw = rng.random(len(rows))
        if kind == "number":
            feed[name] = np.where(draw < _SPOILT, np.nan, rows[name].to_numpy(float))
            continue
        feed[name] = np.array(rows[name].astype("string").fillna(""), object)
        feed[name][draw < _SPOILT] = ""
        if kind == "category":
            feed[name][draw > 1 - _SPOILT] = "never seen"
    return feed


def run_graph(path: Path, feed: dict[str, np.ndarray]) -> tuple[Any, Any, float, int, float]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    before, started = peak_bytes(), time.process_time()
    labels, probabilities = session.run(None, feed)
    seconds, memory = time.process_time() - started, peak_bytes() - before
    started = time.process_time()
    for row in range(100):
        session.run(None, {name: cells[row : row + 1] for name, cells in feed.items()})
    return labels, probabilities, seconds, memory, (time.process_time() - started) / 100


def peak_bytes() -> int:
    """On Linux. `getrusage` would carry the parent's peak over."""
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


if __name__ == "__main__":
    main()
