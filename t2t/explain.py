"""python -m t2t.explain"""

from t2t.cli.app import run
from t2t.cli.explain import explain

if __name__ == "__main__":
    run(explain)
