"""python -m t2t.train"""

from t2t.cli.app import run
from t2t.cli.train import train

if __name__ == "__main__":
    run(train)
