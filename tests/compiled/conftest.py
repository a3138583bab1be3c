from tests.gpu import RUNS_PTX

collect_ignore_glob = [] if RUNS_PTX else ["test_*.py"]
