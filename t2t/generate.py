"""python -m t2t.generate"""

from t2t.cli.app import run
from t2t.cli.generate import generate

if __name__ == "__main__":
    run(generate)
