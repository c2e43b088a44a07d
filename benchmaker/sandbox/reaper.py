"""Ends the processes of one unconfined box, which are known by a variable that they inherit."""

import sys
from contextlib import suppress

MARK = "BENCHMAKER_BOX"


def reap(box: str) -> None:
    import psutil

    found = True
    while found:
        found = False
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get(MARK) == box:
                    for member in (*process.children(recursive=True), process):
                        member.kill()
                    found = True


if __name__ == "__main__":
    reap(sys.argv[1])
