"""python -m t2t.doctor"""

from t2t.cli.app import run
from t2t.cli.doctor import doctor

if __name__ == "__main__":
    run(doctor)
