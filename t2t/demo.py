"""python -m t2t.demo"""

from t2t.cli.app import run
from t2t.cli.demo import demo

if __name__ == "__main__":
    run(demo)
