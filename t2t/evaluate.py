"""python -m t2t.evaluate"""

from t2t.cli.app import run
from t2t.cli.evaluate import evaluate

if __name__ == "__main__":
    run(evaluate)
