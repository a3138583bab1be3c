"""python -m t2t.check"""

from t2t.cli.app import run
from t2t.cli.check import check

if __name__ == "__main__":
    run(check)
