"""python -m t2t.review"""

from t2t.cli.app import run
from t2t.cli.review import review

if __name__ == "__main__":
    run(review)
