"""python -m t2t.reproduce"""

from t2t.cli.app import run
from t2t.cli.reproduce import reproduce

if __name__ == "__main__":
    run(reproduce)
